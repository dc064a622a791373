package queue

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/nodewell-io/nodewell/sparkop/internal/pass"
)

// Readiness reports whether a role has the pods that it needs, given how many were admitted.
// A role is asked about only if those before it have theirs.
type Readiness func(role string, admitted int32) bool

// Supervise keeps the Workload of an owner that has pods up to date.
// If the pods must stop, it returns why.
func (g *Gate) Supervise(ctx context.Context, p *pass.Pass, ready Readiness) (eviction string) {
	if g.Workloads == nil {
		return ""
	}
	wl, watched := g.peek(ctx, p)
	if !wasAdmitted(p) && !usable(wl, p.Owner) {
		return ""
	}
	if !watched {
		p.After(p.Interval)
	}
	if !watched || !admits(wl, p.Owner) {
		var err error
		if wl, err = read(ctx, p); err != nil {
			p.Retry(ctx, requestFailed, err)
			return ""
		}
	}
	switch {
	case admits(wl, p.Owner):
		noteAdmitted(p, wl)
		maintain(ctx, p, wl, ready)
	case wasAdmitted(p), usable(wl, p.Owner) && owesQuota(wl):
		return evictionMessage(p, wl)
	case usable(wl, p.Owner): // The pods started outside the queue, so it would hold quota for nothing.
		if err := p.Delete(ctx, wl); err != nil {
			p.Retry(ctx, requestFailed, err)
		}
	}
	return ""
}

func evictionMessage(p *pass.Pass, wl *kueue.Workload) string {
	name := named(p.Owner).Name
	switch {
	case !usable(wl, p.Owner):
		return fmt.Sprintf("Workload %s was deleted or finished while its pods ran.", name)
	case !is(wl, kueue.WorkloadEvicted):
		return fmt.Sprintf("Workload %s lost its admission.", name)
	}
	evicted := meta.FindStatusCondition(wl.Status.Conditions, kueue.WorkloadEvicted)
	return fmt.Sprintf("Kueue evicted Workload %s (%s): %s", name, evicted.Reason, evicted.Message)
}

func maintain(ctx context.Context, p *pass.Pass, wl *kueue.Workload, ready Readiness) {
	before := wl.DeepCopy()
	err := reprioritize(ctx, p, wl, wl)
	if err == nil {
		err = update(ctx, p, before, wl)
	}
	if err != nil {
		p.Retry(ctx, requestFailed, err)
		wl = before
	}
	if err := reportReadiness(ctx, p, wl, ready); err != nil {
		p.Retry(ctx, "KueuePodsReadyUpdateFailed", err)
	}
}

// reportReadiness never goes back on PodsReady. Spark replaces a lost executor,
// and Kueue's recovery timeout would restart the whole job for it.
func reportReadiness(ctx context.Context, p *pass.Pass, wl *kueue.Workload, ready Readiness) error {
	if is(wl, kueue.WorkloadPodsReady) {
		return nil
	}
	before := wl.DeepCopy()
	if slices.ContainsFunc(wl.Spec.PodSets, func(set kueue.PodSet) bool { return !ready(string(set.Name), set.Count) }) {
		setWaitForStart(p, wl)
	} else {
		setCondition(p, wl, kueue.WorkloadPodsReady, true, kueue.WorkloadStarted, "The pods are ready.")
	}
	return updateStatus(ctx, p, before, wl)
}

func setWaitForStart(p *pass.Pass, wl *kueue.Workload) {
	setCondition(p, wl, kueue.WorkloadPodsReady, false, kueue.WorkloadWaitForStart, "Some pods are not ready.")
}
