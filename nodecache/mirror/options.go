package mirror

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"time"
)

// Options say where nodemetadata is, and what to hold of each Node.
type Options struct {
	// Address is nodemetadata's host:port, or several separated by commas. Empty makes
	// a Mirror that does nothing.
	Address string
	// CAFile holds the PEM certificates that verify nodemetadata. Empty trusts the system's.
	CAFile string
	// TokenFile holds a ServiceAccount token for the audience nodemetadata.nodewell.io.
	// Required unless Insecure is set.
	TokenFile string
	// ServerName is the name to expect in the certificate. Empty expects the host in Address.
	ServerName string
	// Insecure speaks plaintext and sends no token. It works on loopback only.
	Insecure bool

	// Shape is a comma-separated list of the record's fields, label:KEY, annotation:KEY
	// and annotation:PREFIX/*. Empty means all that nodemetadata can keep. What a shape
	// leaves out reads as absent, so narrow it only to what the program is known to read.
	Shape string

	// ServeAllLists is for a proxy, whose clients may outlive it and may never ask for a
	// cached list. The mirror then also serves lists that have no resource version, and
	// answers a watch from a version that it does not know with 410.
	ServeAllLists bool

	// SyncTimeout is how long to wait for the first Nodes, while nothing arrives, before
	// following the API server. Zero means 5 seconds.
	SyncTimeout time.Duration
	// LostTimeout is how long nodemetadata may be lost or stale before the mirror follows
	// the API server. Up to as much again is added at random. Zero means 15 seconds.
	LostTimeout time.Duration
	// ReturnAfter is how long nodemetadata must be fresh before the mirror returns to it.
	// Zero means a minute.
	ReturnAfter time.Duration
	// ResumeWindow is how long a watch can continue a list or an earlier watch. A
	// selector that has been unused for as long is dropped. Zero means a minute.
	ResumeWindow time.Duration

	// Logger hears of each change of source and each refused write. Nil uses [slog.Default].
	Logger *slog.Logger
}

// OptionsFromEnv reads NODEWELL_ADDRESS, NODEWELL_CA_FILE, NODEWELL_TOKEN_FILE,
// NODEWELL_SHAPE and NODEWELL_INSECURE. Without the first it ignores the others.
func OptionsFromEnv() (Options, error) {
	env := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	o := Options{Address: env("NODEWELL_ADDRESS")}
	if o.Address == "" {
		return o, nil
	}
	o.CAFile, o.TokenFile, o.Shape = env("NODEWELL_CA_FILE"), env("NODEWELL_TOKEN_FILE"), env("NODEWELL_SHAPE")
	var err error
	if o.Insecure, err = strconv.ParseBool(cmp.Or(env("NODEWELL_INSECURE"), "false")); err != nil {
		return o, fmt.Errorf("NODEWELL_INSECURE is %q, and must be true or false", env("NODEWELL_INSECURE"))
	}
	if o.TokenFile == "" && !o.Insecure {
		return o, errors.New("NODEWELL_ADDRESS needs NODEWELL_TOKEN_FILE, or NODEWELL_INSECURE=true on loopback")
	}
	return o, nil
}

func (o Options) withDefaults() (Options, error) {
	if min(o.SyncTimeout, o.LostTimeout, o.ReturnAfter, o.ResumeWindow) < 0 {
		return o, errors.New("SyncTimeout, LostTimeout, ReturnAfter and ResumeWindow may not be negative")
	}
	o.SyncTimeout = cmp.Or(o.SyncTimeout, 5*time.Second)
	o.LostTimeout = cmp.Or(o.LostTimeout, 15*time.Second)
	o.ReturnAfter = cmp.Or(o.ReturnAfter, time.Minute)
	o.ResumeWindow = cmp.Or(o.ResumeWindow, time.Minute)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return o, nil
}
