package client

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// security reads each file once, so that a wrong path fails Dial and not every
// call after it.
func security(o Options, addresses []string) ([]grpc.DialOption, error) {
	for _, address := range addresses {
		host, _, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		if o.Insecure && host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return nil, fmt.Errorf("address %s: plaintext is for loopback addresses only", address)
		}
	}
	if o.Insecure {
		return []grpc.DialOption{grpc.WithTransportCredentials(insecure.NewCredentials())}, nil
	}
	if o.TokenFile == "" {
		return nil, errors.New("TokenFile is required unless Insecure is set")
	}
	token := &tokenFile{path: o.TokenFile}
	if _, err := token.GetRequestMetadata(context.Background()); err != nil {
		return nil, err
	}
	transport := reloadingTLS{TransportCredentials: credentials.NewTLS(nil), caFile: o.CAFile, serverName: o.ServerName}
	if _, err := transport.load(); err != nil {
		return nil, err
	}
	return []grpc.DialOption{grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(token)}, nil
}

// rereadAfter spares a run of calls the file and its half-dozen system calls.
const rereadAfter = time.Second

// tokenFile holds a token that the kubelet replaces, minutes before it expires.
type tokenFile struct {
	path string

	mu     sync.Mutex
	header string
	readAt time.Time
}

func (f *tokenFile) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) > rereadAfter {
		token, err := readText(f.path)
		if err != nil {
			return nil, fmt.Errorf("reading the token: %w", err)
		}
		if len(token) == 0 || bytes.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, fmt.Errorf("reading the token: %s does not hold one token in ASCII or UTF-8", f.path)
		}
		f.header, f.readAt = "Bearer "+string(token), time.Now()
	}
	return map[string]string{"authorization": f.header}, nil
}

func (*tokenFile) RequireTransportSecurity() bool { return true }

// reloadingTLS trusts what the CA file holds at the time of each handshake, so a
// client outlives the CA that it started with.
type reloadingTLS struct {
	credentials.TransportCredentials

	caFile     string
	serverName string
}

func (r reloadingTLS) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	current, err := r.load()
	if err != nil {
		return nil, nil, err
	}
	if r.serverName != "" {
		authority = r.serverName
	}
	return current.ClientHandshake(ctx, authority, conn)
}

func (r reloadingTLS) Clone() credentials.TransportCredentials { return r }

func (r reloadingTLS) load() (credentials.TransportCredentials, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS13}
	if r.caFile != "" {
		bundle, err := readText(r.caFile)
		if err != nil {
			return nil, fmt.Errorf("reading the CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, fmt.Errorf("reading the CA: %s holds no PEM certificate in ASCII or UTF-8", r.caFile)
		}
	}
	return credentials.NewTLS(config), nil
}

// readText drops the byte-order mark and blank space that an editor may add.
func readText(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	return bytes.Trim(text, "\ufeff \t\r\n"), err
}
