package pass

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
	"github.com/nodewell-io/nodewell/sparkop/internal/lifecycle"
	"github.com/nodewell-io/nodewell/sparkop/internal/podspec"
)

// OwnerName returns the name of the resource of this kind that a pod works for, if any.
func OwnerName(kind sparkv1.Kind, pod client.Object) string {
	if labels := pod.GetLabels(); slices.Contains(kind.Roles[:], labels[sparkv1.RoleLabel]) {
		return labels[kind.NameLabel]
	}
	return ""
}

// CachedPods returns the owner's pods, which must not be changed. The cache
// needs an index of [OwnerName], named after the kind's label.
func (p *Pass) CachedPods(ctx context.Context) ([]corev1.Pod, error) {
	return p.pods(ctx, p.Cache, client.MatchingFields{p.Owner.SparkKind().NameLabel: p.Owner.GetName()}, client.UnsafeDisableDeepCopy)
}

// LivePods returns the owner's pods as the API server has them, terminating ones included.
func (p *Pass) LivePods(ctx context.Context) ([]corev1.Pod, error) {
	return p.pods(ctx, p.API, client.MatchingLabels{p.Owner.SparkKind().NameLabel: p.Owner.GetName()})
}

func (p *Pass) pods(ctx context.Context, from client.Reader, options ...client.ListOption) ([]corev1.Pod, error) {
	if len(p.Owner.GetName()) > validation.LabelValueMaxLength {
		return nil, nil // No pod can have the label, and no selector can ask for it.
	}
	var list corev1.PodList
	if err := from.List(ctx, &list, append(options, client.InNamespace(p.Owner.GetNamespace()))...); err != nil {
		return nil, fmt.Errorf("listing pods: %w", err)
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return OwnerName(p.Owner.SparkKind(), &pod) == "" }), nil
}

// CountReady counts ready pods by role.
func CountReady(pods []corev1.Pod) map[string]int32 {
	ready := map[string]int32{}
	for i := range pods {
		if podspec.Ready(&pods[i]) {
			ready[pods[i].Labels[sparkv1.RoleLabel]]++
		}
	}
	return ready
}

// OwnedBy reports whether an object has an owner with this UID.
func OwnedBy(object metav1.Object, uid types.UID) bool {
	return slices.ContainsFunc(object.GetOwnerReferences(), func(ref metav1.OwnerReference) bool { return ref.UID == uid })
}

// Describe returns an object's kind and name.
func (p *Pass) Describe(object client.Object) string {
	kind, _ := p.API.GroupVersionKindFor(object)
	return kind.Kind + " " + object.GetName()
}

// Lookup reads the metadata of the live object that has this one's kind and name.
// It returns nil only if the API server says that there is none.
func (p *Pass) Lookup(ctx context.Context, like client.Object) (*metav1.PartialObjectMetadata, error) {
	kind, err := p.API.GroupVersionKindFor(like)
	if err != nil {
		return nil, err
	}
	found := &metav1.PartialObjectMetadata{}
	found.SetGroupVersionKind(kind)
	switch err := p.API.Get(ctx, client.ObjectKeyFromObject(like), found); {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", p.Describe(like), err)
	}
	return found, nil
}

// Delete deletes this very object, and never a newer one of its name.
// Preconditions among the options take the place of that one.
func (p *Pass) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	err := p.API.Delete(ctx, object, append([]client.DeleteOption{client.Preconditions{UID: new(object.GetUID())}}, options...)...)
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s: %w", p.Describe(object), err)
	}
	return nil
}

// DeleteOwned deletes the object that has this one's kind and name, if it is the owner's.
func (p *Pass) DeleteOwned(ctx context.Context, like client.Object) error {
	found, err := p.Lookup(ctx, like)
	if found == nil || found.DeletionTimestamp != nil || !OwnedBy(found, p.Owner.GetUID()) {
		return err
	}
	target := like.DeepCopyObject().(client.Object)
	target.SetUID(found.UID)
	return p.Delete(ctx, target, client.PropagationPolicy(metav1.DeletePropagationBackground))
}

// errLeftover marks a name that the garbage collector is about to free.
var errLeftover = errors.New("is left from an earlier run, and has to go first")

// Taken returns the error for a name held by an object that is not this attempt's.
// found is nil if the object has gone since.
func (p *Pass) Taken(wanted client.Object, found *metav1.PartialObjectMetadata) error {
	if found == nil || found.DeletionTimestamp != nil ||
		found.Labels[p.Owner.SparkKind().NameLabel] == p.Owner.GetName() && len(found.OwnerReferences) > 0 {
		return fmt.Errorf("%s %w", p.Describe(wanted), errLeftover)
	}
	return Reject(fmt.Errorf("%s exists and belongs to something else", p.Describe(wanted)))
}

// AwaitsLeftover reports whether err is a [Pass.Taken] that will pass, and if so waits for that.
func (p *Pass) AwaitsLeftover(err error) bool {
	if !errors.Is(err, errLeftover) {
		return false
	}
	p.Wait = lifecycle.Wait{Reason: "WaitingForCleanup", Message: err.Error()}
	p.Remind(corev1.EventTypeNormal, p.Wait.Reason, p.Wait.Message, p.Interval)
	p.After(Short)
	return true
}

// Rejected reports whether err is a rejection.
func Rejected(err error) bool { return errors.As(err, &rejectionError{}) }
