package lifecycle

import (
	"slices"
	"time"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
)

// firstExecutorWait is how long a ready driver is given to create an executor. It is well
// under the 30 minutes after which Kueue, by default, evicts a Workload that is not PodsReady.
const firstExecutorWait = 10 * time.Minute

// Executors counts an attempt's executors.
type Executors struct {
	// Admitted is the count in the Workload. The driver need not create that many.
	Admitted int64
	// Created leaves out those that have finished or are being deleted.
	Created, Ready int64
}

// ExecutorsReadyAt returns when the executors of a ready driver count as ready
// for Kueue. It returns false if time alone will not bring that about.
func ExecutorsReadyAt(app *sparkv1.SparkApplication, e Executors, now time.Time) (time.Time, bool) {
	if wanted := app.Spec.ApplicationTolerations.InstanceConfig.InitExecutors; wanted > 0 {
		return now, e.Ready >= min(wanted, e.Admitted)
	}
	if e.Created == 0 && e.Admitted > 0 {
		return driverReadySince(&app.Status, now).Add(firstExecutorWait), true
	}
	return now, e.Ready >= min(e.Created, e.Admitted)
}

// driverReadySince returns now if the status has yet to say that the driver is ready.
func driverReadySince(s *sparkv1.Status, now time.Time) time.Time {
	since := now
	for _, state := range slices.Backward(s.StateTransitionHistory.States()) {
		if phase := state.CurrentStateSummary; phase == sparkv1.DriverRequested || phase == sparkv1.DriverStarted || !phase.Active() {
			break
		}
		since = state.Time()
	}
	return since
}
