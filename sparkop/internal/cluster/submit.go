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
	objects, err := s.build(ctx, master)
	if err != nil {
		s.Enter(sparkv1.SchedulingFailure, err.Error())
	}
	if err != nil || objects == nil {
		return
	}
	s.Memo.Attempt.Requested = true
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

// build returns no objects and no error while the cluster waits for Kueue.
func (s *step) build(ctx context.Context, master *appsv1.StatefulSet) ([]client.Object, error) {
	// A mistake should show now, and not after hours in a queue.
	_, err := standalone.Build(s.cluster, nil)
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
