package application

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
	"github.com/nodewell-io/nodewell/sparkop/internal/driver"
	"github.com/nodewell-io/nodewell/sparkop/internal/lifecycle"
	"github.com/nodewell-io/nodewell/sparkop/internal/pass"
	"github.com/nodewell-io/nodewell/sparkop/internal/podspec"
	"github.com/nodewell-io/nodewell/sparkop/internal/queue"
)

// supervise follows an application in an active state.
func (s *step) supervise(ctx context.Context) {
	pods, err := s.CachedPods(ctx)
	if err != nil {
		s.Retry(ctx, pass.ReconcileError, err)
		return
	}
	pod, pods := s.attemptIn(pods)
	if s.app.Spec.Suspend {
		s.suspend(ctx, "")
		return
	}
	if eviction := s.gate.Supervise(ctx, s.Pass, s.readiness(pods)); eviction != "" {
		s.suspend(ctx, eviction)
		return
	}
	if s.app.Status.Phase() == sparkv1.DriverRequested {
		if !s.configure(ctx, pod) {
			return
		}
		if s.colocate(ctx, pod) && s.overdue() {
			s.restartTimeout(pod)
		}
	}
	s.advise(ctx, pods)
	s.observe(ctx, pod, pods)
}

// overdue reports whether the driver's time to start has run out.
func (s *step) overdue() bool {
	limit := lifecycle.StartTimeout(s.app)
	return limit > 0 && s.Now.Sub(s.app.Status.CurrentState.Time()) >= limit
}

// readiness also asks for a pass when time alone would change its answer.
func (s *step) readiness(pods []corev1.Pod) queue.Readiness {
	return func(role string, admitted int32) bool {
		ready := pass.CountReady(pods)[role]
		if role == sparkv1.Driver {
			return ready > 0
		}
		executors := lifecycle.Executors{Admitted: int64(admitted), Ready: int64(ready)}
		for i := range pods {
			if pod := &pods[i]; !isDriver(pod) && pod.DeletionTimestamp == nil && !podspec.Finished(pod) {
				executors.Created++
			}
		}
		at, ok := lifecycle.ExecutorsReadyAt(s.app, executors, s.Now)
		return ok && s.Reached(at)
	}
}

// attemptIn returns the current attempt's driver, and all its pods.
func (s *step) attemptIn(pods []corev1.Pod) (*corev1.Pod, []corev1.Pod) {
	found := s.driverIn(pods)
	if found == nil {
		return nil, nil
	}
	pod := *found
	return &pod, slices.DeleteFunc(pods, func(other corev1.Pod) bool {
		return other.Labels[sparkv1.AppIDLabel] != pod.Labels[sparkv1.AppIDLabel]
	})
}

func (s *step) observe(ctx context.Context, pod *corev1.Pod, pods []corev1.Pod) {
	verdict := s.verdict(pod, pods)
	if verdict.ByAbsence {
		live, err := s.LivePods(ctx)
		if err != nil {
			s.Retry(ctx, pass.ReconcileError, err)
			return
		}
		verdict = s.verdict(s.attemptIn(live))
		s.After(pass.Short) // The cache is behind, and may never show a pod that comes and goes meanwhile.
	}
	for _, state := range verdict.States {
		lifecycle.Enter(&s.app.Status, state)
	}
	if !verdict.Deadline.IsZero() {
		s.Reached(verdict.Deadline)
	}
}

func (s *step) verdict(pod *corev1.Pod, pods []corev1.Pod) lifecycle.Verdict {
	return lifecycle.Observe(s.app, lifecycle.Observation{
		Driver: pod, ReadyExecutors: int64(pass.CountReady(pods)[sparkv1.Executor]), MissingGrace: s.MissingDriverGrace,
	}, s.Now)
}

// suspend looks at the live driver first, so that work which has or may have finished is not run again.
func (s *step) suspend(ctx context.Context, eviction string) {
	pod, err := s.liveDriver(ctx)
	if err != nil {
		queue.CheckFailed(ctx, s.Pass, pass.ReconcileError, err)
		return
	}
	state := lifecycle.Suspension(eviction, s.Now)
	if pod == nil {
		state = lifecycle.DriverGone(s.Now)
	} else if ending, ended := lifecycle.Ending(s.app, pod, s.Now); ended {
		state = ending
	}
	lifecycle.Enter(&s.app.Status, state)
}

// whileSuspended stops the pods, unless the driver has ended by itself since the suspension was saved.
func (s *step) whileSuspended(ctx context.Context) {
	pods, err := s.CachedPods(ctx)
	if err != nil {
		s.Retry(ctx, pass.ReconcileError, err)
		return
	}
	if pod := s.driverIn(pods); pod != nil && pod.DeletionTimestamp == nil {
		if ending, ended := lifecycle.Ending(s.app, pod, s.Now); ended {
			lifecycle.Enter(&s.app.Status, ending)
			return
		}
	}
	s.gate.WhileSuspended(ctx, s.Pass, func() (bool, error) { return s.stopPods(ctx, s.ownDeadline) }, func() error {
		_, err := driver.Build(s.app, nil)
		return err
	})
}

// colocate writes the executor template that a bound driver waits for, and reports whether it just has.
func (s *step) colocate(ctx context.Context, pod *corev1.Pod) bool {
	if pod == nil || pod.Spec.NodeName == "" || pod.Annotations[sparkv1.ColocateAnnotation] == "" || s.Memo.Attempt.Colocated {
		return false
	}
	s.mayExist = true
	created, err := s.writeTemplate(ctx, pod, pod.Annotations[sparkv1.ColocateAnnotation])
	if err != nil && !s.AwaitsLeftover(err) {
		s.Retry(ctx, pass.ReconcileError, err)
	}
	return created
}

func (s *step) writeTemplate(ctx context.Context, pod *corev1.Pod, key string) (created bool, _ error) {
	properties := driver.PropertiesOf(s.app, pod)
	if err := s.API.Get(ctx, client.ObjectKeyFromObject(properties), properties); err != nil {
		return false, fmt.Errorf("reading the driver's ConfigMap: %w", err)
	}
	template, err := driver.ReadDeferred(s.app, pod, properties)
	if err != nil {
		return false, err
	}
	value, obstacle := s.nodes.Label(ctx, pod.Spec.NodeName, key)
	if obstacle == nil {
		obstacle = template.Select(key, value)
	}
	configMap, err := template.ConfigMap()
	if err != nil {
		return false, err
	}
	created, err = s.createFor(ctx, pod, configMap)
	s.Memo.Attempt.Colocated = err == nil
	if created && obstacle == nil {
		s.Event(corev1.EventTypeNormal, "ExecutorsColocated", fmt.Sprintf("Executors run on Nodes with %s=%s, like the driver.", key, value))
	} else if created {
		s.Event(corev1.EventTypeWarning, "ColocationSkipped", fmt.Sprintf("Executors are not colocated by %s: %v.", key, obstacle))
	}
	return created, err
}

// advise explains, once in an attempt, a node selector that matches no Node.
func (s *step) advise(ctx context.Context, pods []corev1.Pod) {
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return len(pod.Spec.NodeSelector) > 0 && podspec.Unschedulable(&pod) })
	memo := &s.Memo.Attempt
	if i < 0 || memo.Advised || !s.Reached(memo.AdviseAt) {
		return
	}
	cause, err := s.nodes.Explain(ctx, pods[i].Spec.NodeSelector)
	if err != nil {
		slog.InfoContext(ctx, "Cannot explain an unschedulable pod", "namespace", pods[i].Namespace, "pod", pods[i].Name, "error", err)
	}
	if memo.Advised = cause != ""; !memo.Advised {
		memo.AdviseAt = s.Now.Add(s.Interval)
		s.After(s.Interval)
		return
	}
	s.Event(corev1.EventTypeWarning, "NodeSelectorMatchesNothing",
		fmt.Sprintf("The %s pod cannot be scheduled: %s. It waits, in case such a Node is added.", pods[i].Labels[sparkv1.RoleLabel], cause))
}
