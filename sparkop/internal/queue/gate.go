package queue

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
	"github.com/nodewell-io/nodewell/sparkop/internal/lifecycle"
	"github.com/nodewell-io/nodewell/sparkop/internal/pass"
	"github.com/nodewell-io/nodewell/sparkop/internal/podspec"
)

// The reasons of the gate's events.
const (
	pending       = "KueueAdmissionPending"
	suspendHeld   = "SuspendHeld"
	requestFailed = "KueueAdmissionRequestFailed"
)

// Workloads is a view of the Workloads that may lag, and has no pod templates.
type Workloads interface {
	// Listed reports whether Workloads have ever been listed.
	Listed() bool
	// Peek returns a Workload or nil, and whether changes to it would arrive.
	Peek(ctx context.Context, key client.ObjectKey) (wl *kueue.Workload, watched bool)
}

// A Gate stands between owners and Kueue.
//
// Waiting and running cost no request, since both rest on the watch. Whatever
// starts or stops pods rests on a live read. The owner's Admitted condition is
// the durable record of whether its attempt has a Workload and ran under it,
// which the queue label, being the user's to remove, cannot be.
type Gate struct {
	// Workloads is nil if the integration is off. The Gate then sends no request.
	Workloads Workloads
}

// Admit decides whether an owner with no pods may create them, and with what
// placements. If not, it has arranged the next pass. An error fails the attempt.
func (g *Gate) Admit(ctx context.Context, p *pass.Pass, podSets PodSets) (_ podspec.Placements, ok bool, _ error) {
	if g.Workloads == nil {
		if Queued(p.Owner) {
			p.Remind(corev1.EventTypeWarning, "KueueDisabled", "The operator runs with --kueue=false, so the pods start outside their queue.", p.Interval)
		}
		forgetWorkload(p)
		return nil, true, nil
	}
	wl, watched := g.peek(ctx, p)
	if !Queued(p.Owner) && wl == nil && !hasWorkload(p) {
		return nil, true, nil
	}
	want, err := desired(p.Owner, podSets)
	if err != nil && Queued(p.Owner) {
		return nil, false, err
	}
	if !watched || !settled(p, wl, want) {
		if wl, err = read(ctx, p); err != nil && !g.excused(p, err) {
			p.Retry(ctx, requestFailed, err)
			return nil, false, nil
		}
	}

	switch next := decide(p.Owner, wl, want); next {
	case start:
		return g.start(ctx, p, wl, want)
	case bypass:
		forgetWorkload(p)
		return nil, true, nil
	default:
		if err := act(ctx, p, next, wl, want); err != nil {
			p.Retry(ctx, requestFailed, err)
			return nil, false, nil
		}
		return nil, !Queued(p.Owner), nil
	}
}

// settled reports whether the watch's view is enough to act on.
func settled(p *pass.Pass, wl, want *kueue.Workload) bool {
	switch decide(p.Owner, wl, want) {
	case create:
		return !hasWorkload(p)
	case wait:
		return sameHash(wl, want) && wl.Annotations[gatedByAnnotation] == want.Annotations[gatedByAnnotation]
	case sleep, awaitDeletion:
		return true
	default:
		return false
	}
}

func act(ctx context.Context, p *pass.Pass, next action, wl, want *kueue.Workload) error {
	var err error
	switch next {
	case awaitDeletion:
		p.After(pass.Short)
		return nil
	case discard:
		return discardStale(ctx, p, wl)
	case create:
		if wl, err = want, enqueue(ctx, p, want); apierrors.IsAlreadyExists(err) {
			noteWaiting(p) // So that the next pass reads it, even if the watch never shows it.
			p.After(pass.Short)
			return nil
		}
	case handBack:
		err = giveBack(ctx, p, wl)
	case wait:
		err = follow(ctx, p, wl, want)
	default:
	}
	if err == nil {
		announceWait(p, wl)
	}
	return err
}

func discardStale(ctx context.Context, p *pass.Pass, wl *kueue.Workload) error {
	if err := p.Delete(ctx, wl); err != nil {
		return err
	}
	if forgetWorkload(p); Queued(p.Owner) {
		p.After(pass.Short)
	}
	return nil
}

func enqueue(ctx context.Context, p *pass.Pass, wl *kueue.Workload) error {
	if err := prioritize(ctx, p, wl, wl); err != nil {
		return err
	}
	err := p.API.Create(ctx, wl)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("creating Workload %s: is Kueue installed? %w", wl.Name, err)
	}
	if err != nil {
		return fmt.Errorf("creating Workload %s: %w", wl.Name, err)
	}
	return nil
}

// follow carries the owner's edits to a waiting Workload, which keeps its place.
func follow(ctx context.Context, p *pass.Pass, wl, want *kueue.Workload) error {
	before := wl.DeepCopy()
	delete(wl.Annotations, gatedByAnnotation)
	if gates, ok := want.Annotations[gatedByAnnotation]; ok {
		metav1.SetMetaDataAnnotation(&wl.ObjectMeta, gatedByAnnotation, gates)
	}
	if !is(wl, kueue.WorkloadQuotaReserved) {
		if !sameHash(wl, want) { // They ask for the same quota, but may differ in limits, which Kueue checks.
			wl.Spec.PodSets = want.Spec.PodSets
			metav1.SetMetaDataAnnotation(&wl.ObjectMeta, podSetsHashAnnotation, want.Annotations[podSetsHashAnnotation])
		}
		wl.Spec.QueueName, wl.Spec.MaximumExecutionTimeSeconds = want.Spec.QueueName, want.Spec.MaximumExecutionTimeSeconds
		metav1.SetMetaDataLabel(&wl.ObjectMeta, QueueLabel, string(want.Spec.QueueName))
	}
	if err := reprioritize(ctx, p, wl, want); err != nil {
		return err
	}
	return update(ctx, p, before, wl)
}

func announceWait(p *pass.Pass, wl *kueue.Workload) {
	kind := p.Owner.SparkKind()
	message := fmt.Sprintf("The %s and %ss wait for Kueue to admit Workload %s in queue %s.", kind.Roles[0], kind.Roles[1], wl.Name, wl.Spec.QueueName)
	if requeue := wl.Status.RequeueState; !active(wl) {
		message += " It is deactivated: set its spec.active to true."
	} else if requeue != nil && requeue.RequeueAt != nil {
		message += " It is in back-off after an eviction."
	}
	if gates := wl.Annotations[gatedByAnnotation]; gates != "" {
		message += " Its admission is gated by " + gates + "."
	}
	p.Wait = lifecycle.Wait{Reason: pending, Message: message}
	noteWaiting(p)
	p.Forget(suspendHeld)
	p.Remind(corev1.EventTypeNormal, pending, message, p.Interval)
}

func (g *Gate) start(ctx context.Context, p *pass.Pass, wl, want *kueue.Workload) (podspec.Placements, bool, error) {
	placements, ok, refusal := place(ctx, p, wl, want)
	if refusal != nil {
		if err := g.Release(ctx, p); err != nil {
			p.Retry(ctx, requestFailed, err)
			return nil, false, nil
		}
	}
	if ok && !wasAdmitted(p) {
		noteAdmitted(p, wl)
		p.Event(corev1.EventTypeNormal, "KueueAdmitted", admission(wl))
	}
	return placements, ok, refusal
}

// Adopt records whether pods that exist, though the owner's status does not say so,
// were made under an admission. If they were, they must keep it or stop.
func (g *Gate) Adopt(p *pass.Pass, admitted bool) {
	if forgetWorkload(p); admitted && g.Workloads != nil {
		lifecycle.SetCondition(p.Owner, sparkv1.ConditionAdmitted, true, lifecycle.Wait{Reason: "Admitted", Message: "The pods were started under an admission."}, p.Now)
	}
}

// Resume is Admit for an owner that has its first pod but lacks the rest. If its
// admission is gone or too small, it is suspended and queues again. admitted is as for [Gate.Adopt].
func (g *Gate) Resume(ctx context.Context, p *pass.Pass, podSets PodSets, admitted bool) (_ podspec.Placements, ok bool, _ error) {
	if g.Adopt(p, admitted); !wasAdmitted(p) {
		return nil, true, nil
	}
	wl, err := read(ctx, p)
	if err != nil && !g.excused(p, err) {
		p.Retry(ctx, requestFailed, err)
		return nil, false, nil
	}
	if !admits(wl, p.Owner) {
		lifecycle.Enter(p.Owner.SparkStatus(), lifecycle.Suspension(evictionMessage(p, wl), p.Now))
		return nil, false, nil
	}
	if want, err := desired(p.Owner, podSets); err == nil && equivalent(wl, want) {
		return place(ctx, p, wl, want)
	}
	// The rest would be built from a spec that the quota does not cover.
	lifecycle.Enter(p.Owner.SparkStatus(), lifecycle.Suspension("The spec changed while its pods were being created, so it queues again.", p.Now))
	return nil, false, nil
}

// WasAdmitted reports whether a pod or a pod template was made under an admission.
func WasAdmitted(pod metav1.ObjectMeta) bool {
	return metav1.HasAnnotation(pod, kueue.WorkloadAnnotation)
}

// Hold keeps a suspended owner that has no pods out of its queue.
func (g *Gate) Hold(ctx context.Context, p *pass.Pass) {
	if err := g.Release(ctx, p); err != nil {
		p.RetrySlowly(ctx, pass.SuspendReleaseFailed, err)
		return
	}
	message := "No pods start while spec.suspend is set."
	if Queued(p.Owner) && g.Workloads != nil {
		message += " It is in no queue, so any earlier " + pending + " event no longer applies."
	}
	p.Wait = lifecycle.Wait{Reason: suspendHeld, Message: message}
	p.Forget(pending)
	p.Remind(corev1.EventTypeNormal, suspendHeld, message, p.HoldInterval)
}

// CheckFailed handles a failure to learn whether a held owner's first pod exists.
func CheckFailed(ctx context.Context, p *pass.Pass, otherwise string, err error) {
	switch {
	case !p.Owner.WantsSuspension():
		p.RetrySlowly(ctx, otherwise, err)
	case apierrors.IsTooManyRequests(err):
		p.After(p.Interval)
	default:
		p.Retry(ctx, "SuspendCheckFailed", err)
	}
}

func (g *Gate) peek(ctx context.Context, p *pass.Pass) (*kueue.Workload, bool) {
	return g.Workloads.Peek(ctx, client.ObjectKeyFromObject(named(p.Owner)))
}

// read returns the live Workload. It is nil with no error only after a 404.
func read(ctx context.Context, p *pass.Pass) (*kueue.Workload, error) {
	wl := named(p.Owner)
	switch err := p.API.Get(ctx, client.ObjectKeyFromObject(wl), wl); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading Workload %s: %w", wl.Name, err)
	}
	return wl, nil
}

// excused reports whether a refusal may be taken to mean that there is no Workload.
// That is so only for an owner that asks for none, under an operator that has never
// been allowed to see one. Otherwise quota could be left behind unnoticed.
func (g *Gate) excused(p *pass.Pass, err error) bool {
	return apierrors.IsForbidden(err) && !Queued(p.Owner) && !g.Workloads.Listed()
}

func hasWorkload(p *pass.Pass) bool {
	return meta.FindStatusCondition(p.Owner.SparkStatus().Conditions, sparkv1.ConditionAdmitted) != nil
}

func wasAdmitted(p *pass.Pass) bool {
	return meta.IsStatusConditionTrue(p.Owner.SparkStatus().Conditions, sparkv1.ConditionAdmitted)
}

func forgetWorkload(p *pass.Pass) {
	meta.RemoveStatusCondition(&p.Owner.SparkStatus().Conditions, sparkv1.ConditionAdmitted)
}

func noteWaiting(p *pass.Pass) {
	why := lifecycle.Wait{Reason: pending, Message: "Workload " + named(p.Owner).Name + " is not admitted."}
	lifecycle.SetCondition(p.Owner, sparkv1.ConditionAdmitted, false, why, p.Now)
}

func noteAdmitted(p *pass.Pass, wl *kueue.Workload) {
	lifecycle.SetCondition(p.Owner, sparkv1.ConditionAdmitted, true, lifecycle.Wait{Reason: "Admitted", Message: admission(wl)}, p.Now)
}

func admission(wl *kueue.Workload) string {
	return fmt.Sprintf("ClusterQueue %s admitted Workload %s.", wl.Status.Admission.ClusterQueue, wl.Name)
}
