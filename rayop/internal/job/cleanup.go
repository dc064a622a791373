package job

import (
	"cmp"
	"context"
	"slices"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/rayop/internal/patch"
	"github.com/nodewell-io/nodewell/rayop/internal/ray"
)

// duePolicy returns the strongest policy whose time has come for a job that has ended.
func (m *machine) duePolicy() rayv1.DeletionPolicyType {
	policy, since := rayv1.DeleteNone, cmp.Or(m.Status.EndTime, &m.CreationTimestamp)
	if m.Status.JobDeploymentStatus == refused && m.Spec.Suspend {
		policy = rayv1.DeleteCluster // A queue wants its quota back.
	}
	for _, rule := range m.rules() {
		if m.passed(since.Add(time.Duration(rule.Condition.TTLSeconds)*time.Second)) && ray.Strength(rule.Policy) > ray.Strength(policy) {
			policy = rule.Policy
		}
	}
	if policy == rayv1.DeleteSelf && m.Status.JobDeploymentStatus == refused {
		return rayv1.DeleteCluster // The RayJob stays to say what is wrong with it.
	}
	return policy
}

// rules returns those that apply to the way in which the job ended, in whichever style
// the spec has them. It makes the best of an invalid spec, since a cluster may be running.
func (m *machine) rules() []rayv1.DeletionRule {
	strategy := ptr.Deref(m.Spec.DeletionStrategy, rayv1.DeletionStrategy{})
	rules := m.matching(strategy.DeletionRules)
	after := func(policy rayv1.DeletionPolicyType) []rayv1.DeletionRule {
		return append(rules, rayv1.DeletionRule{Policy: policy, Condition: rayv1.DeletionCondition{TTLSeconds: m.Spec.TTLSecondsAfterFinished}})
	}
	chosen := strategy.OnFailure
	if m.Status.JobDeploymentStatus == complete {
		if chosen = nil; m.Status.JobStatus == rayv1.JobStatusSucceeded {
			chosen = strategy.OnSuccess
		}
	}
	switch {
	case chosen != nil && chosen.Policy != nil:
		return after(*chosen.Policy)
	case !m.Spec.ShutdownAfterJobFinishes && m.Spec.TTLSecondsAfterFinished <= 0: // A TTL alone is invalid, but its meaning is plain.
		return rules
	case m.DeleteFinished && !ray.Borrows(&m.Spec):
		return after(rayv1.DeleteSelf)
	default:
		return after(rayv1.DeleteCluster)
	}
}

// matching counts a job that failed with no verdict from Ray as FAILED, unless some
// rule shows that the author had such failures in mind.
func (m *machine) matching(all []rayv1.DeletionRule) []rayv1.DeletionRule {
	onFailed := func(r rayv1.DeletionRule) bool { return r.Condition.JobDeploymentStatus != nil }
	verdict, unsuccessful := m.Status.JobStatus, m.Status.JobDeploymentStatus != complete
	if unsuccessful && !slices.ContainsFunc(all, onFailed) {
		verdict = rayv1.JobStatusFailed
	}
	return slices.DeleteFunc(slices.Clone(all), func(r rayv1.DeletionRule) bool {
		if onFailed(r) {
			return !unsuccessful
		}
		return !ptr.Equal(r.Condition.JobStatus, &verdict)
	})
}

// cleanUp touches only a cluster that the job owns, whatever its spec says by now.
func (p *pass) cleanUp(ctx context.Context, owned *rayv1.RayCluster) (err error) {
	switch policy := p.duePolicy(); {
	case policy == rayv1.DeleteSelf:
		self := patch.Target(ray.KindJob, client.ObjectKeyFromObject(p.RayJob))
		self.UID = p.UID
		err = p.Delete(ctx, ray.KindJob, self)
	case policy == rayv1.DeleteNone || owned == nil:
	case policy == rayv1.DeleteCluster || ray.Autoscaling(owned): // An autoscaler's workers go only with it.
		err = p.Delete(ctx, ray.KindCluster, owned)
	case slices.ContainsFunc(owned.Spec.WorkerGroupSpecs, func(g rayv1.WorkerGroupSpec) bool { return !ray.GroupSuspended(&g) }):
		_, err = p.EditCluster(ctx, owned, suspendWorkers)
	}
	return err
}

func suspendWorkers(c *rayv1.RayCluster) {
	for i := range c.Spec.WorkerGroupSpecs {
		c.Spec.WorkerGroupSpecs[i].Suspend = new(true)
	}
}
