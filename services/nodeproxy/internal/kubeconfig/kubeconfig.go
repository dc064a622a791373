// Package kubeconfig writes the files by which a program finds and trusts nodeproxy.
package kubeconfig

import (
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

const (
	// name is that of the cluster, the user and the context.
	name = "nodeproxy"
	// certificateLife outlasts any pod, since programs read a kubeconfig only once.
	certificateLife = 100 * 365 * 24 * time.Hour
)

// Options are what a kubeconfig says.
type Options struct {
	Address              netip.AddrPort
	Namespace, TokenFile string
}

// Write writes a kubeconfig to path, and returns the certificate that it trusts.
//
// The certificate and its key are kept in path.pem, for the next start. path-javascript
// is the same kubeconfig for Kubernetes' JavaScript client, which ignores tokenFile and
// follows a token only through an auth provider that other clients refuse.
func Write(path string, o Options) (tls.Certificate, error) {
	users := map[string]*api.AuthInfo{
		path:                 {TokenFile: o.TokenFile},
		path + "-javascript": {AuthProvider: &api.AuthProviderConfig{Name: "tokenFile", Config: map[string]string{"tokenFile": o.TokenFile}}},
	}
	for file := range users {
		if err := checkReplaceable(file); err != nil {
			return tls.Certificate{}, err
		}
	}
	certificate, err := loadOrCreate(path+".pem", o.Address.Addr())
	if err != nil {
		return certificate, fmt.Errorf("keeping the certificate: %w", err)
	}
	for file, user := range users {
		if err := writeConfig(file, o, certificate, user); err != nil {
			return certificate, err
		}
	}
	return certificate, nil
}

// checkReplaceable protects a file that somebody else wrote, such as ~/.kube/config.
func checkReplaceable(file string) error {
	content, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || len(content) == 0 {
		return err
	}
	config, err := clientcmd.Load(content)
	if err != nil || len(config.Clusters) != 1 || config.Clusters[name] == nil {
		return fmt.Errorf("%s exists, and nodeproxy did not write it", file)
	}
	return nil
}

func writeConfig(file string, o Options, certificate tls.Certificate, user *api.AuthInfo) error {
	authority := pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: certificate.Certificate[len(certificate.Certificate)-1]})
	content, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: "https://" + o.Address.String(), CertificateAuthorityData: authority}},
		AuthInfos:      map[string]*api.AuthInfo{name: user},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: o.Namespace}},
		CurrentContext: name,
	})
	if err != nil {
		return err
	}
	return replace(file, content, 0o644) // It holds no secret, and the program may run as any user.
}

func loadOrCreate(file string, ip netip.Addr) (tls.Certificate, error) {
	kept, err := tls.LoadX509KeyPair(file, file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return kept, fmt.Errorf("reading %s: %w", file, err)
	default:
		if err := kept.Leaf.VerifyHostname(ip.String()); err != nil {
			return kept, fmt.Errorf("%s is for another address: %w", file, err)
		}
		return kept, nil
	}
	chain, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{
		Host: "localhost", AlternateIPs: []net.IP{ip.AsSlice()}, MaxAge: certificateLife,
	})
	if err != nil {
		return kept, err
	}
	if err := replace(file, slices.Concat(chain, key), 0o600); err != nil {
		return kept, err
	}
	return tls.X509KeyPair(chain, key)
}

// replace never lets a reader, or the next start, see half a file.
func replace(file string, content []byte, mode fs.FileMode) error {
	draft, err := os.CreateTemp(filepath.Dir(file), ".nodeproxy-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if _, err := draft.Write(content); err != nil {
		return err
	}
	if err := errors.Join(draft.Chmod(mode), draft.Sync()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), file)
}
