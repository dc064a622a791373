// Package cluster reconciles SparkClusters.
package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
	"github.com/nodewell-io/nodewell/sparkop/internal/lifecycle"
	"github.com/nodewell-io/nodewell/sparkop/internal/pass"
	"github.com/nodewell-io/nodewell/sparkop/internal/queue"
	"github.com/nodewell-io/nodewell/sparkop/internal/standalone"
)

// stuckAfter is how long a release waits for a pod before naming it.
const stuckAfter = 5 * time.Minute

// NewReconciler returns the reconciler of clusters.
func NewReconciler(env *pass.Env, gate *queue.Gate) *pass.Reconciler {
	return &pass.Reconciler{
		Env:  env,
		New:  func() sparkv1.Resource { return &sparkv1.SparkCluster{} },
		Step: func(ctx context.Context, p *pass.Pass) { (&step{p, p.Owner.(*sparkv1.SparkCluster), gate}).run(ctx) },
	}
}

// step is one pass over one cluster.
type step struct {
	*pass.Pass

	cluster *sparkv1.SparkCluster
	gate    *queue.Gate
}

func (s *step) run(ctx context.Context) {
	s.Finalizer = false // Only the Apache operator sets one. Everything goes by garbage collection.
	if s.cluster.DeletionTimestamp != nil {
		return
	}
	switch s.cluster.Status.Phase() {
	case sparkv1.Submitted:
		s.submit(ctx)
	case sparkv1.RunningHealthy:
		s.supervise(ctx)
	case sparkv1.Suspended:
		s.gate.WhileSuspended(ctx, s.Pass, func() (bool, error) { return s.stopPods(ctx) }, s.validate)
	case sparkv1.SchedulingFailure:
		s.fail(ctx)
	default:
	}
}

var starting = lifecycle.Wait{Reason: "PodsNotReady", Message: "The master, or some of the first minWorkers workers, are not ready."}

func (s *step) supervise(ctx context.Context) {
	if s.cluster.Spec.Suspend {
		lifecycle.Enter(&s.cluster.Status, lifecycle.Suspension("", s.Now))
		return
	}
	pods, err := s.CachedPods(ctx)
	if err != nil {
		s.Retry(ctx, pass.ReconcileError, err)
		return
	}
	ready, counts := pass.CountReady(pods), s.cluster.Spec.ClusterTolerations.InstanceConfig
	allReady := func(role string, admitted int32) bool { return ready[role] >= admitted }
	eviction, held := s.gate.Supervise(ctx, s.Pass, allReady), queue.CheckPods(s.Pass, pods)
	switch {
	case eviction != "":
		lifecycle.Enter(&s.cluster.Status, lifecycle.Suspension(eviction, s.Now))
	case held != nil && !slices.ContainsFunc(pods, isBound):
		s.Enter(sparkv1.SchedulingFailure, held.Error())
	case held != nil: // Failing is final, and would stop the jobs that the other pods run.
		s.Wait = lifecycle.Wait{Reason: "HeldByKueue", Message: held.Error() + "; then suspend and resume the cluster."}
	case ready[sparkv1.Master] == 0 || int64(ready[sparkv1.Worker]) < min(counts.InitWorkers, counts.MinWorkers):
		s.Wait = starting
	}
}

func isBound(pod corev1.Pod) bool { return pod.Spec.NodeName != "" }

// fail leaves no half of a cluster running, and no quota held, behind the final state.
func (s *step) fail(ctx context.Context) {
	gone, err := s.stopPods(ctx)
	if gone {
		err = s.gate.Release(ctx, s.Pass)
	}
	if err != nil {
		s.Retry(ctx, pass.ReconcileError, err)
	} else if gone {
		s.Enter(sparkv1.Failed, s.cluster.Status.CurrentState.Message)
	}
}

// stopPods never forces a pod out, since a StatefulSet promises that no two have one name.
func (s *step) stopPods(ctx context.Context) (gone bool, _ error) {
	for _, object := range standalone.Released(s.cluster) {
		if err := s.DeleteOwned(ctx, object); err != nil {
			return false, err
		}
	}
	pods, err := s.LivePods(ctx)
	if err != nil || len(pods) == 0 {
		return err == nil, err
	}
	s.After(s.Interval)
	if s.Reached(s.cluster.Status.CurrentState.Time().Add(stuckAfter)) {
		first := slices.MinFunc(pods, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
		s.Remind(corev1.EventTypeWarning, pass.SuspendReleaseFailed,
			fmt.Sprintf("Pod %s has not gone after %v. Until it does, the cluster keeps its quota and cannot move on.", first.Name, stuckAfter), s.Interval)
	}
	return false, nil
}
