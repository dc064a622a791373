package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/rayop/internal/plan"
	"github.com/nodewell-io/nodewell/rayop/internal/ray"
	"github.com/nodewell-io/nodewell/services/apierror"
)

const defaultCleanupTimeout = 300 * time.Second

func (p *pass) cleansRedis() bool {
	return p.Options.RedisCleanup && ray.Backend(p.RayCluster) == rayv1.GcsFTBackendRedis
}

// guardRedis reports whether a head may start writing to Redis.
func (p *pass) guardRedis(ctx context.Context) (bool, error) {
	if !p.cleansRedis() {
		return true, nil
	}
	return p.writer().SetFinalizer(ctx, ray.FinalizerRedisCleanup, true)
}

// finalize lifts the finalizers of a deleted cluster, valid or not. The garbage
// collector does the rest.
func (p *pass) finalize(ctx context.Context) error {
	if slices.Contains(p.Finalizers, ray.FinalizerIdle) {
		return p.lift(ctx, ray.FinalizerIdle, outcome{corev1.EventTypeNormal, "DeletedIdleRayCluster", "Ray deleted the cluster because it was idle."})
	}
	if !slices.Contains(p.Finalizers, ray.FinalizerRedisCleanup) {
		return nil
	}
	end, err := p.cleanRedis(ctx)
	if end == nil {
		return err
	}
	return p.lift(ctx, ray.FinalizerRedisCleanup, *end)
}

// outcome is the event that explains why a finalizer is lifted.
type outcome struct{ kind, reason, message string }

func (p *pass) lift(ctx context.Context, finalizer string, o outcome) error {
	lifted, err := p.writer().SetFinalizer(ctx, finalizer, false)
	if lifted && o.reason != "" {
		p.event(o.kind, o.reason, o.message)
	}
	return err
}

// cleanRedis returns nil while the cleanup goes on.
func (p *pass) cleanRedis(ctx context.Context) (*outcome, error) {
	if !p.cleansRedis() || len(p.Spec.HeadGroupSpec.Template.Spec.Containers) == 0 {
		return &outcome{}, nil
	}
	job := &batchv1.Job{}
	err := p.client.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: ray.CleanupJobName(p.Name)}, job)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	started := err == nil && metav1.IsControlledBy(job, p.RayCluster)
	if end := jobOutcome(job); started && end != nil {
		return end, nil
	}
	deadline := p.DeletionTimestamp.Add(p.cleanupTimeout())
	if !p.Now.Before(deadline) {
		return &outcome{corev1.EventTypeWarning, "ForceDeletedStuckCluster", "The cleanup did not end in time, so the cluster's data may remain in Redis."}, nil
	}
	p.wakeAt(deadline)
	if started {
		return nil, nil
	}
	return p.startCleanup(ctx)
}

func (p *pass) startCleanup(ctx context.Context) (*outcome, error) {
	deleteErr := p.deletePods(ctx, plan.DeleteAll(p.Pods(), "the cluster is deleted"), "FailedDeleteAllPods")
	// A live head would write its keys again, and a foreground deletion would take
	// the Job with it. A dry run still tells whether the namespace is going too.
	wait := len(p.Heads) > 0 || slices.Contains(p.Finalizers, metav1.FinalizerDeleteDependents)
	var options []client.CreateOption
	if wait {
		options = append(options, client.DryRunAll)
		p.wakeAt(p.Now.Add(10 * time.Second)) // Namespaces are not watched.
	}
	job := p.Options.Build.For(p.RayCluster, "").CleanupJob()
	switch err := p.client.Create(ctx, job, options...); {
	case apierror.NamespaceTerminating(err):
		return &outcome{}, nil
	case wait || apierrors.IsAlreadyExists(err):
	case err != nil:
		p.warn("", "FailedToCreateRedisCleanupJob", err.Error())
		return nil, errors.Join(deleteErr, fmt.Errorf("creating the Redis cleanup Job: %w", err))
	default:
		p.event(corev1.EventTypeNormal, "CreatedRedisCleanupJob", "Created "+job.Name)
	}
	return nil, deleteErr
}

func jobOutcome(job *batchv1.Job) *outcome {
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			return &outcome{}
		case c.Type == batchv1.JobFailed:
			return &outcome{corev1.EventTypeWarning, "FailedRedisCleanup", "The cluster's data may remain in Redis: " + c.Message}
		}
	}
	return nil
}

func (p *pass) cleanupTimeout() time.Duration {
	seconds, err := strconv.ParseUint(p.Annotations[ray.AnnotationDeletionTimeout], 10, 31)
	if err != nil {
		return defaultCleanupTimeout
	}
	return time.Duration(seconds) * time.Second
}
