package main

import (
	"crypto/tls"
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/nodewell-io/nodewell/services/certs"
	"github.com/nodewell-io/nodewell/services/daemon"
	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/server"
)

type options struct {
	listen          string
	keepAnnotations []string

	certFile, keyFile string
	authTTL           time.Duration

	callsPerSecond int
	limits         server.Limits
}

func (o *options) addFlags(f *pflag.FlagSet) {
	f.StringVar(&o.listen, "listen", ":9090", "Address of the gRPC service. With --insecure, an empty host is 127.0.0.1.")
	f.StringSliceVar(&o.keepAnnotations, "keep-annotations", nil, "Node annotations to keep beside nodewell.io's, each a key or <prefix>/*.")
	f.StringVar(&o.certFile, "tls-cert-file", "", "PEM certificate chain to serve. It is reloaded when it changes.")
	f.StringVar(&o.keyFile, "tls-key-file", "", "PEM key of --tls-cert-file.")
	f.DurationVar(&o.authTTL, "auth-cache-ttl", time.Minute, "How long a caller's access is remembered, and how often open watches are checked again.")
	f.IntVar(&o.callsPerSecond, "max-calls-per-second", 50000, "Calls a second that each caller may make.")
	f.IntVar(&o.limits.LiveReadsPerSecond, "max-live-reads-per-second", 50, "GetNode calls a second, from each caller, that may go to the API server.")
	f.IntVar(&o.limits.Watches, "max-watches", 256, "Watches that each caller may have open.")
}

func (o *options) validate(insecure bool) error {
	switch {
	case o.authTTL <= 0:
		return errors.New("--auth-cache-ttl must be positive")
	case o.callsPerSecond <= 0:
		return errors.New("--max-calls-per-second must be positive")
	case o.limits.LiveReadsPerSecond <= 0:
		return errors.New("--max-live-reads-per-second must be positive")
	case o.limits.Watches <= 0:
		return errors.New("--max-watches must be positive")
	case (o.certFile == "") != (o.keyFile == ""):
		return errors.New("--tls-cert-file and --tls-key-file go together")
	case insecure && o.certFile != "":
		return errors.New("--insecure serves plaintext, so it cannot go with --tls-cert-file")
	case !insecure && o.certFile == "":
		return errors.New("no certificate to serve: pass --tls-cert-file and --tls-key-file, or --insecure on a laptop")
	}
	return nil
}

func (o *options) certificate(d *daemon.Daemon) (func(*tls.ClientHelloInfo) (*tls.Certificate, error), error) {
	if d.Insecure {
		return nil, nil //nolint:nilnil // Plaintext needs none.
	}
	files, err := certs.LoadFiles(o.certFile, o.keyFile)
	return files.Certificate, err
}
