//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nodewell-io/nodewell/tools/localcluster"
)

// checkConduct looks back over the whole run for what no component may ever do.
func checkConduct(ctx context.Context) error {
	errs := []error{checkLogs()}
	if theRig != nil {
		errs = append(errs, checkRequests(), checkPackets(ctx))
	}
	return errors.Join(errs...)
}

// revocations are the periods in which a test took a component's access away.
var revocations [][2]time.Time

// revokingAccess excuses forbidden requests until its result is called.
func revokingAccess() (done func()) {
	start := time.Now()
	return func() { revocations = append(revocations, [2]time.Time{start, time.Now()}) }
}

// lacksAccess reports whether a message says that a request was forbidden with no excuse.
func lacksAccess(message string, at time.Time) bool {
	revoked := slices.ContainsFunc(revocations, func(period [2]time.Time) bool { return at.After(period[0]) && at.Before(period[1]) })
	// A namespace that is going forbids new objects, whatever their maker's access.
	return strings.Contains(message, "is forbidden") && !strings.Contains(message, "being terminated") && !revoked
}

func checkLogs() error {
	logs, err := filepath.Glob(filepath.Join(logDir(systemNamespace), "*.log"))
	errs := []error{err}
	for _, path := range logs {
		log, err := os.ReadFile(path)
		errs = append(errs, err)
		for line := range strings.Lines(string(log)) {
			stamp, message, _ := strings.Cut(line, " ")
			if at, _ := time.Parse(time.RFC3339Nano, stamp); lacksAccess(message, at) {
				errs = append(errs, fmt.Errorf("%s logged a forbidden request: %s", filepath.Base(path), message))
				break
			}
		}
	}
	return errors.Join(errs...)
}

const systemAccounts = "system:serviceaccount:" + systemNamespace + ":"

// checkRequests also finds the refusals that a component keeps quiet about.
func checkRequests() error {
	requests, err := localcluster.ReadAudit(theRig.AuditLog)
	var faults []string
	for _, r := range requests {
		account, ours := strings.CutPrefix(r.User, systemAccounts)
		switch {
		case !ours:
		case r.Code == http.StatusForbidden && lacksAccess(r.Message, r.Received):
			faults = append(faults, fmt.Sprintf("%s was forbidden to %s %s", account, r.Verb, r.Resource))
		case r.Resource == "nodes" && (r.Verb == "list" || r.Verb == "watch") && account != "nodemetadata":
			faults = append(faults, fmt.Sprintf("%s asked to %s Nodes", account, r.Verb))
		}
	}
	if len(faults) > 0 {
		slices.Sort(faults)
		return fmt.Errorf("the audit log shows that %s", strings.Join(slices.Compact(faults), ", and "))
	}
	return err
}

func checkPackets(ctx context.Context) error {
	dropped, err := theRig.DroppedPackets(ctx)
	if dropped > 0 {
		return fmt.Errorf("pods addressed %d packets outside the rig, which dropped them", dropped)
	}
	return err
}
