// Package certs supplies a server's current certificate.
package certs

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// rereadAfter keeps a burst of handshakes from parsing the same files each time.
const rereadAfter = time.Second

// Files is a certificate and key on disk, which may be replaced at any time.
//
// It stands in for controller-runtime's certwatcher, whose imports weigh more
// than nodemetadata's whole cache.
type Files struct {
	certFile, keyFile string

	mu      sync.Mutex
	current *tls.Certificate
	readAt  time.Time
}

// LoadFiles reads a PEM certificate chain and its key.
func LoadFiles(certFile, keyFile string) (*Files, error) {
	f := &Files{certFile: certFile, keyFile: keyFile}
	return f, f.read()
}

// Certificate is a [tls.Config]'s GetCertificate. While the files are unreadable
// or half replaced, it goes on with the last good pair.
func (f *Files) Certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) > rereadAfter {
		if err := f.read(); err != nil {
			slog.Warn("Keeping the previous certificate", "error", err)
		}
	}
	return f.current, nil
}

func (f *Files) read() error {
	f.readAt = time.Now()
	cert, certErr := os.ReadFile(f.certFile)
	key, keyErr := os.ReadFile(f.keyFile)
	if err := errors.Join(certErr, keyErr); err != nil {
		return fmt.Errorf("reading the certificate: %w", err)
	}
	const byteOrderMark = "\ufeff"
	pair, err := tls.X509KeyPair(bytes.TrimPrefix(cert, []byte(byteOrderMark)), bytes.TrimPrefix(key, []byte(byteOrderMark)))
	if err != nil {
		return fmt.Errorf("reading %s and %s: %w", f.certFile, f.keyFile, err)
	}
	f.current = &pair
	return nil
}
