package cluster

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
	"github.com/nodewell-io/nodewell/sparkop/internal/lifecycle"
	"github.com/nodewell-io/nodewell/sparkop/internal/pass"
	"github.com/nodewell-io/nodewell/sparkop/internal/podspec"
	"github.com/nodewell-io/nodewell/sparkop/internal/queue"
	"github.com/nodewell-io/nodewell/sparkop/internal/standalone"
)

const requestFailed = "ClusterRequestFailed"

// submit takes a cluster from Submitted to RunningHealthy.
func (s *step) submit(ctx context.Context) {
	master, err := s.existingMaster(ctx)
	switch {
	case err != nil:
		queue.CheckFailed(ctx, s.Pass, requestFailed, err)
	case master != nil || !s.cluster.Spec.Suspend:
		s.start(ctx, master)
	case s.cluster.Status.Attempt().ID > 0:
		lifecycle.Enter(&s.cluster.Status, lifecycle.Suspension("", s.Now))
	default:
		s.gate.Hold(ctx, s.Pass)
	}
}

// existingMaster finds a master that a pass made without managing to say so.
// Nobody else makes one, so a queued cluster need ask only once.
func (s *step) existingMaster(ctx context.Context) (*appsv1.StatefulSet, error) {
	memo := &s.Memo.Attempt
	if memo.Absent && !memo.Requested && !s.cluster.Spec.Suspend {
		return nil, nil
	}
	master := standalone.Master(s.cluster)
	err := s.API.Get(ctx, client.ObjectKeyFromObject(master), master)
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading StatefulSet %s: %w", master.Name, err)
	}
	if memo.Absent = err != nil || master.DeletionTimestamp != nil || !pass.OwnedBy(master, s.cluster.UID); memo.Absent {
		return nil, nil
	}
	return master, nil
}

func (s *step) start(ctx context.Context, master *appsv1.StatefulSet) {
	hasWorkers, err := s.hasWorkers(ctx, master)
	if err != nil {
		s.RetrySlowly(ctx, requestFailed, err)
		return
	}
	var objects []client.Object
	if hasWorkers { // All its pods are asked for, so no edit since can cost it its run.
		s.gate.Adopt(s.Pass, queue.WasAdmitted(master.Spec.Template.ObjectMeta))
		if objects, err = standalone.Build(s.cluster, nil); err != nil {
			objects, err = []client.Object{}, nil
		}
	} else {
		objects, err = s.build(ctx, master)
	}
	if err != nil {
		s.Enter(sparkv1.SchedulingFailure, err.Error())
	}
	if err == nil && objects != nil {
		s.request(ctx, objects)
	}
}

func (s *step) hasWorkers(ctx context.Context, master *appsv1.StatefulSet) (bool, error) {
	if master == nil {
		return false, nil
	}
	workers, err := s.Lookup(ctx, standalone.Workers(s.cluster))
	return workers != nil && workers.DeletionTimestamp == nil && pass.OwnedBy(workers, s.cluster.UID), err
}

func (s *step) request(ctx context.Context, objects []client.Object) {
	s.Memo.Attempt.Requested = true
	var err error
	for _, object := range objects {
		if err = s.ensure(ctx, object); err != nil {
			break
		}
	}
	switch {
	case err == nil:
		s.Enter(sparkv1.RunningHealthy, "The cluster's objects were created.")
		s.Wait = starting
	case pass.Rejected(err):
		s.Enter(sparkv1.SchedulingFailure, err.Error())
	case !s.AwaitsLeftover(err):
		s.RetrySlowly(ctx, requestFailed, err)
	}
}

func (s *step) validate() error {
	_, err := standalone.Build(s.cluster, nil)
	return err
}

// build returns no objects and no error while the cluster waits for Kueue.
func (s *step) build(ctx context.Context, master *appsv1.StatefulSet) ([]client.Object, error) {
	// A mistake should show now, and not after hours in a queue.
	err := s.validate()
	if err != nil {
		return nil, err
	}
	podSets := func() ([]podspec.Set, error) { return standalone.PodSets(s.cluster) }
	var placements podspec.Placements
	var ok bool
	if master == nil {
		placements, ok, err = s.gate.Admit(ctx, s.Pass, podSets)
	} else {
		placements, ok, err = s.gate.Resume(ctx, s.Pass, podSets, queue.WasAdmitted(master.Spec.Template.ObjectMeta))
	}
	if !ok {
		return nil, err
	}
	return standalone.Build(s.cluster, placements)
}

// ensure creates an object. One that outlives a suspension is brought up to the current spec.
func (s *step) ensure(ctx context.Context, object client.Object) error {
	found, err := s.Lookup(ctx, object)
	if err != nil {
		return err
	}
	if found != nil && (found.DeletionTimestamp != nil || !pass.OwnedBy(found, s.cluster.UID)) {
		return s.Taken(object, found)
	}
	switch object.(type) {
	case *corev1.Service, *networkingv1.NetworkPolicy:
		return s.WriteError(object, s.apply(ctx, object))
	}
	if found != nil {
		return nil
	}
	if err = s.API.Create(ctx, object); apierrors.IsAlreadyExists(err) {
		return s.Taken(object, nil)
	}
	if set, ok := object.(*appsv1.StatefulSet); ok && err == nil {
		if err := queue.CheckQueuedOnce(s.Pass, set, set.Spec.Template); err != nil {
			return pass.Reject(err)
		}
	}
	return s.WriteError(object, err)
}

func (s *step) apply(ctx context.Context, object client.Object) error {
	kind, err := s.API.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	delete(content, "status")
	wanted := &unstructured.Unstructured{Object: content}
	wanted.SetGroupVersionKind(kind)
	return s.API.Apply(ctx, client.ApplyConfigurationFromUnstructured(wanted), client.FieldOwner("sparkop"), client.ForceOwnership)
}
