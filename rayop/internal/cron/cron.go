// Package cron is the controller of RayCronJobs.
package cron

import (
	"context"
	"errors"
	"fmt"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/rayop/internal/cronapi"
	"github.com/nodewell-io/nodewell/rayop/internal/parent"
	"github.com/nodewell-io/nodewell/rayop/internal/ray"
)

// Object returns an empty RayCronJob. It is unstructured because the scheme has
// KubeRay's type for that kind, which reads one shape of template only.
func Object() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(rayv1.GroupVersion.WithKind(ray.KindCronJob))
	return object
}

// Register adds the controller to an operator.
func Register(_ context.Context, kit *parent.Kit) error {
	c := &parent.Controller[*unstructured.Unstructured, struct{}]{
		Kit: kit, Kind: ray.KindCronJob, Workers: min(kit.Concurrency, 2), New: Object, Run: run,
		ManagedBy: func(*unstructured.Unstructured) *string { return nil },
		NewList: func() client.ObjectList {
			list := &unstructured.UnstructuredList{}
			list.SetGroupVersionKind(rayv1.GroupVersion.WithKind(ray.KindCronJob + "List"))
			return list
		},
	}
	return c.Builder().Complete(c)
}

func run(ctx context.Context, p *parent.Pass, object *unstructured.Unstructured, _ *struct{}) error {
	object.Object = runtime.DeepCopyJSON(object.Object) // A write updates the metadata, which is the cache's.
	c := &cronapi.RayCronJob{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, c); err != nil || c.DeletionTimestamp != nil {
		return err
	}
	if errs := p.Rules.CronJob(c); len(errs) > 0 {
		p.Warn("InvalidRayCronJobSpec", errs.ToAggregate().Error())
		p.WakeAt(p.Now.Add(45 * time.Minute)) // It has no conditions, and an event lasts an hour.
		return nil
	}
	due, next, err := ticks(c, p.Now)
	if p.WakeAt(next); due.IsZero() {
		return err
	}
	job, err := jobAt(c, due)
	if err == nil {
		err = p.Create(ctx, ray.KindJob, job)
	}
	if client.IgnoreAlreadyExists(err) != nil {
		return err
	}
	_, err = p.StoreStatus(ctx, c.Status, cronapi.Status{LastScheduleTime: &metav1.Time{Time: due}})
	return err
}

// ticks returns the latest tick that has no job yet, and the one to wait for. Either may be zero.
func ticks(c *cronapi.RayCronJob, now time.Time) (due, next time.Time, err error) {
	zone, err := c.Spec.Zone()
	if err != nil || ptr.Deref(c.Spec.Suspend, false) {
		return due, next, err
	}
	schedule, err := cronapi.ParseSchedule(c.Spec.Schedule, zone)
	if err != nil {
		return due, next, err
	}
	last := ptr.Deref(c.Status.LastScheduleTime, c.CreationTimestamp).Time
	if due = schedule.Latest(last, now); !due.IsZero() {
		last = due
	}
	return due, schedule.Next(last), nil
}

// jobAt names a job after its tick, so that making it twice fails.
func jobAt(c *cronapi.RayCronJob, tick time.Time) (*unstructured.Unstructured, error) {
	template, _, errTemplate := c.Spec.Template()
	var spec map[string]any
	if err := errors.Join(errTemplate, json.Unmarshal(template.Spec, &spec)); err != nil {
		return nil, fmt.Errorf("reading jobTemplate: %w", err)
	}
	job := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	job.SetGroupVersionKind(rayv1.GroupVersion.WithKind(ray.KindJob))
	job.SetNamespace(c.Namespace)
	job.SetName(fmt.Sprintf("%s-%d", c.Name, tick.Unix()/60))
	job.SetOwnerReferences(ray.ControllerRef(c, ray.KindCronJob))
	job.SetLabels(labels.Merge(template.Metadata.Labels, labels.Set{ray.LabelCronJob: c.Name}))
	job.SetAnnotations(labels.Merge(template.Metadata.Annotations, labels.Set{ray.AnnotationScheduledAt: tick.UTC().Format(time.RFC3339)}))
	return job, nil
}
