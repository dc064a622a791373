package main

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/server"
)

type options struct {
	listen          string
	keepAnnotations []string
	tls             tlsOptions
	authTTL         time.Duration

	callsPerSecond int
	limits         server.Limits
}

func (o *options) addFlags(f *pflag.FlagSet) {
	f.StringVar(&o.listen, "listen", ":9090", "Address of the gRPC service. With --insecure, an empty host is 127.0.0.1.")
	f.StringSliceVar(&o.keepAnnotations, "keep-annotations", nil, "Node annotations to keep beside nodewell.io's, each a key or <prefix>/*.")
	o.tls.addFlags(f)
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
	}
	return o.tls.validate(insecure)
}
