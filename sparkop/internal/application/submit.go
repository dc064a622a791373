package application

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/services/apierror"
	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
	"github.com/nodewell-io/nodewell/sparkop/internal/driver"
	"github.com/nodewell-io/nodewell/sparkop/internal/lifecycle"
	"github.com/nodewell-io/nodewell/sparkop/internal/pass"
	"github.com/nodewell-io/nodewell/sparkop/internal/podspec"
	"github.com/nodewell-io/nodewell/sparkop/internal/queue"
)

// submit takes an application from a held state to DriverRequested.
func (s *step) submit(ctx context.Context) {
	existing, err := s.existingDriver(ctx)
	var objects *driver.Objects
	switch {
	case err != nil:
		queue.CheckFailed(ctx, s.Pass, pass.ReconcileError, err)
		return
	case existing != nil:
		objects, err = s.rebuild(ctx, existing)
	case s.app.Spec.Suspend:
		s.gate.Hold(ctx, s.Pass)
	case s.Reached(lifecycle.StartsAt(s.app)):
		objects, err = s.build(ctx)
	}
	if invalid := new(*driver.InvalidError); errors.As(err, invalid) {
		s.Enter(sparkv1.Failed, err.Error())
	} else if err != nil {
		s.Enter(sparkv1.SchedulingFailure, err.Error())
	} else if objects != nil {
		s.request(ctx, objects, existing)
	}
}

// existingDriver finds a driver that a pass made without managing to say so. The
// cache's "no" is good unless this process has asked for one, or quota is about to go.
func (s *step) existingDriver(ctx context.Context) (*corev1.Pod, error) {
	if !s.Memo.Attempt.Requested && !s.app.Spec.Suspend {
		if pods, err := s.CachedPods(ctx); err != nil || s.driverIn(pods) == nil {
			return nil, err
		}
	}
	return s.liveDriver(ctx)
}

func (s *step) podSets() ([]podspec.Set, error) { return driver.PodSets(s.app) }

// build returns no objects and no error while the application waits for Kueue.
func (s *step) build(ctx context.Context) (*driver.Objects, error) {
	// A mistake should show now, and not after hours in a queue.
	objects, err := driver.Build(s.app, nil)
	if err != nil {
		return nil, err
	}
	if key, ok := s.app.Annotations[sparkv1.ColocateAnnotation]; ok && !s.nodes.Allowed.Allows(key) {
		return nil, fmt.Errorf("annotation %s: %q is not among the operator's --allowed-node-labels", sparkv1.ColocateAnnotation, key)
	}
	placements, ok, err := s.gate.Admit(ctx, s.Pass, s.podSets)
	switch {
	case !ok:
		return nil, err
	case placements == nil:
		return objects, nil
	}
	return driver.Build(s.app, placements)
}

func (s *step) rebuild(ctx context.Context, existing *corev1.Pod) (*driver.Objects, error) {
	placements, ok, err := s.gate.Resume(ctx, s.Pass, s.podSets, queue.WasAdmitted(existing.ObjectMeta))
	if !ok {
		return nil, err
	}
	return driver.Complete(s.app, existing, placements)
}

func (s *step) request(ctx context.Context, objects *driver.Objects, existing *corev1.Pod) {
	err := s.create(ctx, objects, existing)
	switch {
	case err == nil:
		s.Enter(sparkv1.DriverRequested, "The driver pod "+objects.Pod.Name+" was created.")
	case pass.Rejected(err), s.outOfRetries(err):
		s.giveUp(ctx, objects, err)
	case s.AwaitsLeftover(err):
	default:
		s.Retry(ctx, pass.ReconcileError, err)
		s.After(pass.Short)
	}
}

// outOfRetries gives a failing create as long as a driver has to start. An API
// server that is away, or a read that it refuses, never fails an application.
func (s *step) outOfRetries(err error) bool {
	if apierror.Transient(err) || !errors.As(err, &createError{}) {
		return false
	}
	since, limit := &s.Memo.Attempt.FailingSince, lifecycle.StartTimeout(s.app)
	if since.IsZero() {
		*since = s.Now
	}
	return limit > 0 && s.Now.Sub(*since) >= limit
}

// giveUp fails the attempt, after deleting the ConfigMaps that no driver will take with it.
func (s *step) giveUp(ctx context.Context, objects *driver.Objects, cause error) {
	for _, configMap := range objects.Before {
		if err := s.DeleteOwned(ctx, configMap); err != nil && configMap.GetUID() != "" {
			s.Retry(ctx, pass.ReconcileError, err)
			return
		}
	}
	s.Enter(sparkv1.SchedulingFailure, cause.Error())
}

// create may be cut off after any request and run again, since every name is fixed by the attempt.
func (s *step) create(ctx context.Context, objects *driver.Objects, pod *corev1.Pod) error {
	for _, configMap := range objects.Before {
		if err := s.createBefore(ctx, configMap, pod); err != nil {
			return err
		}
	}
	if pod == nil {
		pod, s.Memo.Attempt.Requested = objects.Pod, true
		// A driver of this attempt that is found here is taken for a leftover, and recognised by the next pass.
		if _, err := s.createUnless(ctx, pod, func(metav1.Object) bool { return false }); err != nil {
			return err
		}
	}
	for _, configMap := range objects.Before {
		before := configMap.DeepCopyObject().(client.Object)
		configMap.SetOwnerReferences(ownedByDriver(pod))
		if err := s.API.Patch(ctx, configMap, client.MergeFrom(before)); err != nil {
			return fmt.Errorf("giving %s to the driver: %w", s.Describe(configMap), err)
		}
	}
	for _, object := range objects.After {
		if _, err := s.createFor(ctx, pod, object); err != nil {
			return err
		}
	}
	return nil
}

// createBefore creates a ConfigMap that the application owns until there is a driver.
func (s *step) createBefore(ctx context.Context, configMap client.Object, pod *corev1.Pod) error {
	if pod == nil {
		// One from a pass that was cut off may hold an older spec's data.
		if err := s.DeleteOwned(ctx, configMap); err != nil {
			return err
		}
	}
	_, err := s.createUnless(ctx, configMap, func(found metav1.Object) bool {
		return pass.OwnedBy(found, s.app.UID) || pod != nil && pass.OwnedBy(found, pod.UID)
	})
	return err
}

func ownedByDriver(pod *corev1.Pod) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}}
}

// createFor creates an object that goes when the driver does.
func (s *step) createFor(ctx context.Context, pod *corev1.Pod, object client.Object) (created bool, _ error) {
	object.SetOwnerReferences(ownedByDriver(pod))
	return s.createUnless(ctx, object, func(found metav1.Object) bool { return pass.OwnedBy(found, pod.UID) })
}

// createError tells a failed create from a failed read.
type createError struct{ error }

func (e createError) Unwrap() error { return e.error }

// createUnless creates an object, unless one that counts as the same has its name.
func (s *step) createUnless(ctx context.Context, object client.Object, same func(metav1.Object) bool) (created bool, _ error) {
	err := s.API.Create(ctx, object)
	if err == nil {
		return true, nil
	}
	if !apierrors.IsAlreadyExists(err) {
		return false, s.WriteError(object, createError{err})
	}
	if _, secret := object.(*corev1.Secret); secret {
		return false, nil // The operator may not read Secrets, and the driver could mount this one anyway.
	}
	found, err := s.Lookup(ctx, object)
	if err != nil || found != nil && same(found) {
		return false, err
	}
	return false, s.Taken(object, found)
}
