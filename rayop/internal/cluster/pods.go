package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/rayop/internal/build"
	"github.com/nodewell-io/nodewell/rayop/internal/plan"
	"github.com/nodewell-io/nodewell/rayop/internal/pods"
	"github.com/nodewell-io/nodewell/rayop/internal/ray"
	"github.com/nodewell-io/nodewell/rayop/internal/status"
)

// syncPods goes on past a failure, so that one group does not hold up the others.
func (p *pass) syncPods(ctx context.Context, mayCreate bool) error {
	if p.Outdated() {
		return p.deletePods(ctx, p.Recreate(), "FailedDeleteAllPods")
	}
	if p.Abandoned() {
		mayCreate = false
		p.warn(status.Degraded, "HeadPodLost", "The head is gone, and the annotation "+ray.AnnotationNoHeadRestart+" forbids another.")
	}
	kept, removed := p.Orphans()
	err := p.keepOrphans(ctx, kept)
	if err == nil {
		err = p.memory.withGroup(headKey, func(m *groupMemory) error { return p.syncHead(ctx, m, mayCreate) })
	}
	errs := []error{err, p.removeOrphans(ctx, removed)}
	for i := range p.Spec.WorkerGroupSpecs {
		g := &p.Spec.WorkerGroupSpecs[i]
		errs = append(errs, p.memory.withGroup(g.GroupName, func(m *groupMemory) error { return p.syncGroup(ctx, g, m, mayCreate) }))
	}
	return errors.Join(errs...)
}

func (p *pass) syncHead(ctx context.Context, m *groupMemory, mayCreate bool) error {
	p.pace(m, len(p.Heads) == 0 && mayCreate, func() *status.Problem { return p.createHead(ctx) })
	if len(p.Heads) > 1 {
		p.warn(status.Degraded, "MultipleHeadPods", "There are several heads; delete all but one of "+summary(names(p.Heads), ", "))
		return nil
	}
	switch head := p.Head(); {
	case head == nil || head.Terminating || head.Unseen:
		return nil
	case head.Finished != "":
		return p.deletePods(ctx, plan.DeleteAll(p.Heads, head.Finished), "FailedDeleteHeadPod")
	case p.Inherited():
		return p.stamp(ctx, head)
	default:
		return nil
	}
}

func names(all []*pods.Pod) []string {
	list := make([]string, len(all))
	for i, pod := range all {
		list[i] = pod.Name
	}
	return list
}

// stamp takes a head over from KubeRay, as being up to date with today's spec.
func (p *pass) stamp(ctx context.Context, head *pods.Pod) error {
	return p.annotate(ctx, head, map[string]any{
		ray.AnnotationOperatorVersion: ray.OperatorVersion,
		ray.AnnotationFingerprint:     ray.Fingerprint(p.RayCluster),
	})
}

func (p *pass) createHead(ctx context.Context) *status.Problem {
	if problem := p.checkAccount(ctx); problem != nil {
		return problem
	}
	p.memory.secretMade = false // Someone may have deleted it since the last head.
	if problem := p.ensureSecret(ctx); problem != nil {
		return problem
	}
	head := p.builder.HeadPod()
	if err := p.createPod(ctx, head); err != nil {
		return createFailure("HeadPod", fmt.Errorf("creating the head: %w", err))
	}
	p.created("HeadPod", head.Name)
	return nil
}

func createFailure(kind string, err error) *status.Problem {
	return &status.Problem{
		Condition: rayv1.RayClusterReplicaFailure, Reason: "FailedCreate" + kind, EventReason: "FailedToCreate" + kind, Message: err.Error(),
	}
}

// checkAccount reads live, as the user's ServiceAccount is not among the cached children.
func (p *pass) checkAccount(ctx context.Context) *status.Problem {
	name := p.builder.UserAccount()
	if name == "" || !ray.Autoscaling(p.RayCluster) {
		return nil
	}
	if err := p.api.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: name}, &corev1.ServiceAccount{}); !apierrors.IsNotFound(err) {
		return nil // Creating the pod will report any other failure.
	}
	return &status.Problem{
		Condition: status.Degraded, Reason: "AutoscalerServiceAccountNotFound",
		Message: "The head's template names the ServiceAccount " + name + "; create it, or remove the name to have one made.",
	}
}

// ensureSecret never replaces a token.
func (p *pass) ensureSecret(ctx context.Context) *status.Problem {
	secret := p.builder.AuthSecret()
	if secret == nil || p.memory.secretMade {
		return nil
	}
	err := p.client.Create(ctx, secret)
	if err == nil {
		p.created("Secret", secret.Name)
	} else if apierrors.IsAlreadyExists(err) {
		err = p.checkSecret(ctx, client.ObjectKeyFromObject(secret))
	}
	if err != nil {
		return &status.Problem{Condition: status.Degraded, Reason: "FailedToCreateSecret", Message: err.Error()}
	}
	p.memory.secretMade = true
	return nil
}

// checkSecret refuses the Secret of an earlier cluster of this name, which is about to go.
func (p *pass) checkSecret(ctx context.Context, key client.ObjectKey) error {
	live := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
	if err := p.api.Get(ctx, key, live); err != nil {
		return err
	}
	if ownedByOther(live, p.RayCluster) {
		return fmt.Errorf("the Secret %s belongs to something else; name it in authOptions.secretName to use it", key.Name)
	}
	return nil
}

// pace calls create if it is needed, and backs off while it fails. The work queue's
// own back-off would not do: any pod's event would cut it short.
func (p *pass) pace(m *groupMemory, needed bool, create func() *status.Problem) {
	switch {
	case !needed:
		m.refusal = nil
	case !p.Now.Before(m.retryAt):
		m.refusal = create()
		m.refusals++
		m.retryAt = time.Now().Add(backoff(m.refusals, 250*time.Millisecond, 30*time.Second))
	}
	if m.refusal == nil {
		m.refusals, m.retryAt = 0, time.Time{}
		return
	}
	p.problems = append(p.problems, *m.refusal)
	p.wakeAt(m.retryAt)
}

func groupNames(workers []*pods.Pod) string {
	groups := sets.New[string]()
	for _, pod := range workers {
		groups.Insert(pod.Group)
	}
	return summary(sets.List(groups), ", ")
}

func (p *pass) keepOrphans(ctx context.Context, kept []*pods.Pod) error {
	if len(kept) == 0 {
		return nil
	}
	p.warn("", "OrphanedWorkerPods", "These groups had left the spec before rayop took over, so their pods are yours to delete: "+groupNames(kept))
	unmarked := slices.DeleteFunc(kept, func(pod *pods.Pod) bool { return pod.Orphaned })
	return errors.Join(inParallel(unmarked, func(pod *pods.Pod) error {
		return p.annotate(ctx, pod, map[string]any{ray.AnnotationOrphaned: "true"})
	})...)
}

func (p *pass) removeOrphans(ctx context.Context, removed []*pods.Pod) error {
	if len(removed) > 0 {
		p.warn("", "RemovedWorkerGroup", "These groups are no longer in the spec, so their pods are deleted: "+groupNames(removed))
	}
	for name := range p.memory.groups {
		if name != headKey && ray.Group(p.RayCluster, name) == nil {
			drop(&p.memory.groups, name)
		}
	}
	return p.deletePods(ctx, plan.DeleteAll(removed, "the group was removed"), "FailedDeleteWorkerPod")
}

func (p *pass) syncGroup(ctx context.Context, spec *rayv1.WorkerGroupSpec, m *groupMemory, mayCreate bool) error {
	group := plan.Group{
		Spec: spec, Pods: p.Groups[spec.GroupName], SeenWhole: m.whole, Now: p.Now,
		KeepSurplus: ray.Autoscaling(p.RayCluster) && !p.Options.DeleteSurplus,
	}
	workers := group.Plan()
	m.whole = workers.Whole
	p.wakeAt(workers.Recheck)

	// Ordinary deletions come first, so that no lookup of a Node can delay them.
	err := errors.Join(p.deletePods(ctx, workers.Delete, "FailedDeleteWorkerPod"), p.heal(ctx, group, workers, &m.misses))
	needed := len(workers.Create) > 0 && mayCreate
	if needed && p.Now.Before(m.misses.pausedUntil) {
		p.wakeAt(m.misses.pausedUntil)
		needed = false
	}
	p.pace(m, needed, func() *status.Problem { return p.createWorkers(ctx, spec, workers.Create, &m.misses) })
	return err
}

func (p *pass) createWorkers(ctx context.Context, spec *rayv1.WorkerGroupSpec, batches [][]ray.Slot, m *misses) *status.Problem {
	if problem := p.ensureSecret(ctx); problem != nil {
		return problem
	}
	template := p.builder.WorkerTemplate(spec)
	var made []string
	defer func() {
		p.created("WorkerPod", made...)
		m.replaceWith(made)
	}()
	for _, batch := range batches {
		created, err := untilFailure(batch, func(slot ray.Slot) (string, error) {
			pod := build.Worker(template, slot)
			return pod.Name, p.createPod(ctx, pod)
		})
		if made = slices.Concat(made, created); err != nil {
			return createFailure("WorkerPod", fmt.Errorf("creating a worker of group %s: %w", spec.GroupName, err))
		}
	}
	return nil
}
