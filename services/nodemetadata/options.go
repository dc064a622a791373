package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/record"
	"github.com/nodewell-io/nodewell/proto/nodemetadata/strip"
	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/server"
)

type options struct {
	listen          string
	record          string
	keepAnnotations []string
	tls             tlsOptions
	authTTL         time.Duration

	callsPerSecond int
	limits         server.Limits
}

func (o *options) addFlags(f *pflag.FlagSet) {
	f.StringVar(&o.listen, "listen", ":9090", "Address of the gRPC service. With --insecure, an empty host is 127.0.0.1.")
	f.StringVar(&o.record, "record", "lean", "What to keep of each Node: lean, or full, which adds addresses, owners, every annotation and more.")
	f.StringSliceVar(&o.keepAnnotations, "keep-annotations", nil, "Node annotations to keep, and to return by default, beside nodewell.io's. Each is a key or <prefix>/*.")
	o.tls.addFlags(f)
	f.DurationVar(&o.authTTL, "auth-cache-ttl", time.Minute, "How long a caller's access is remembered, and how often open watches are checked again.")
	f.IntVar(&o.callsPerSecond, "max-calls-per-second", 50000, "Calls a second that each caller may make.")
	f.IntVar(&o.limits.LiveReadsPerSecond, "max-live-reads-per-second", 50, "GetNode calls a second, from each caller, that may go to the API server.")
	f.IntVar(&o.limits.Watches, "max-watches", 20000, "Watches that each caller may have open, if memory allows. A DaemonSet is one caller.")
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

// keep reads --record and --keep-annotations.
func (o *options) keep() (strip.Keep, error) {
	if o.record != "lean" && o.record != "full" {
		return strip.Keep{}, fmt.Errorf("--record: %q is neither lean nor full", o.record)
	}
	patterns := make([]string, len(o.keepAnnotations))
	for i, pattern := range o.keepAnnotations {
		patterns[i] = strings.TrimSpace(pattern)
		if problems := server.CheckAnnotationPattern(patterns[i]); len(problems) > 0 {
			return strip.Keep{}, fmt.Errorf("--keep-annotations: %q is neither an annotation key nor <prefix>/*: %s", patterns[i], problems[0])
		}
	}
	return strip.Keep{Full: o.record == "full", Annotations: record.Annotations(patterns...)}, nil
}
