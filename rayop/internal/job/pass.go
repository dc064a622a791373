package job

import (
	"context"
	"errors"
	"slices"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/rayop/internal/parent"
	"github.com/nodewell-io/nodewell/rayop/internal/ray"
	"github.com/nodewell-io/nodewell/rayop/internal/status"
)

// pass is one reconciliation of one job, which shares all but its status with the cache.
type pass struct {
	*parent.Pass
	machine
	memory *memory
}

// run does what the stored state calls for, stores the next, and goes on from there.
// Nothing is ever done on the strength of a state that is not stored.
func (p *pass) run(ctx context.Context) error {
	if p.DeletionTimestamp != nil {
		return p.finalize(ctx)
	}
	for {
		stored := p.Status
		p.Status, p.facts = *stored.DeepCopy(), facts{now: p.Now}
		informed, errAct := p.act(ctx)
		if informed {
			p.advance()
		}
		p.WakeAt(p.next)
		done, err := p.StoreStatus(ctx, &stored, &p.Status)
		if !done || p.Status.JobDeploymentStatus == stored.JobDeploymentStatus {
			return errors.Join(errAct, err)
		}
		p.announce()
	}
}

func (p *pass) announce() {
	switch s := &p.Status; s.JobDeploymentStatus {
	case refused:
		p.Warn("InvalidRayJobSpec", s.Message)
	case failed, retrying:
		p.Warn(string(s.Reason), s.Message)
	}
	if p.Status.JobDeploymentStatus != running {
		p.memory.poller.Stop()
	}
}

// act gathers the facts, and reports whether it has all that the machine needs. A
// write that fails leaves it informed, so that deadlines and suspensions still hold.
func (p *pass) act(ctx context.Context) (informed bool, err error) {
	owned, errStrays := p.ownedCluster(ctx)
	switch p.Status.JobDeploymentStatus {
	case complete, failed, refused:
		informed, err = true, errors.Join(p.cleanUp(ctx, owned), p.halt(ctx, owned))
	case suspending, retrying:
		informed, err = true, p.release(ctx)
	case initializing, waiting:
		informed, err = p.prepare(ctx)
	case running:
		informed, err = p.observe(ctx)
	default:
		if p.validate(); p.invalid == "" && !p.Spec.Suspend {
			informed, err = p.SetFinalizer(ctx, ray.FinalizerJob, true)
		} else {
			informed = true
		}
	}
	return informed, errors.Join(err, errStrays)
}

// ownedCluster returns the attempt's cluster if the job owns it. It deletes any other,
// such as one that a leader made from a stale cache.
func (p *pass) ownedCluster(ctx context.Context) (current *rayv1.RayCluster, err error) {
	var owned rayv1.RayClusterList
	err = p.ListOwned(ctx, &owned)
	for i := range owned.Items {
		if c := &owned.Items[i]; c.Name == p.Status.RayClusterName {
			current = c
		} else {
			err = errors.Join(err, p.DeleteUnused(ctx, c))
		}
	}
	return current, err
}

// validate judges a job that has a cluster only after an edit, so that neither a
// takeover nor a change of rayop's flags ends it.
func (p *pass) validate() {
	var accepted *rayv1.RayClusterSpec
	if p.cluster != nil {
		if seen := p.Status.ObservedGeneration; seen == 0 || seen == p.Generation {
			return
		}
		accepted = &p.cluster.Spec
	}
	if errs := p.Rules.Job(p.RayJob, accepted); len(errs) > 0 {
		p.invalid = status.Shorten(errs.ToAggregate().Error())
	}
}

func (p *pass) findCluster(ctx context.Context) error {
	c, err := p.FindCluster(ctx, p.Status.RayClusterName)
	if c != nil && c.DeletionTimestamp == nil {
		p.cluster = c
	}
	return err
}

// prepare makes what an attempt needs in order to run.
func (p *pass) prepare(ctx context.Context) (informed bool, err error) {
	// Creating a cluster twice is harmless, so the cache's word on it will do.
	c := &rayv1.RayCluster{}
	exists := p.Client.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: p.Status.RayClusterName}, c) == nil
	if exists && c.DeletionTimestamp == nil {
		p.cluster = c
	}
	p.validate()
	switch {
	case p.invalid != "" || p.Spec.Suspend || p.overran(p.Spec.ActiveDeadlineSeconds) || p.overran(p.Spec.PreRunningDeadlineSeconds):
	case p.cluster != nil:
		err = p.launch(ctx)
	case ray.Borrows(&p.Spec):
		p.obstacle = "There is no RayCluster " + p.Status.RayClusterName + "."
		p.Warn("RayClusterNotFound", p.obstacle)
	case !exists:
		if c, err = p.Build.JobCluster(p.RayJob); err == nil {
			err = client.IgnoreAlreadyExists(p.Create(ctx, ray.KindCluster, c))
		}
	}
	if err != nil {
		p.obstacle = status.Shorten(err.Error())
	}
	return true, err
}

// launch does the rest once the cluster is up.
func (p *pass) launch(ctx context.Context) error {
	mode := ray.SubmissionMode(&p.Spec)
	if ray.KubernetesAuth(p.cluster) {
		p.invalid = "spec.clusterSelector: rayop cannot submit to a cluster with authOptions.enableK8sTokenAuth"
		return nil
	}
	if mode == rayv1.SidecarMode {
		p.observeSidecar()
	}
	// A sidecar may end before the cluster is ready, which it then never will be.
	if p.cluster.Status.State != rayv1.Ready && p.submitter.state <= submitterActive && !p.headLost { //nolint:staticcheck // Kueue reads it too.
		p.obstacle = troubleOf(p.cluster)
		return nil
	}
	builder, err := p.Builder(ctx, p.cluster)
	if err == nil && mode == rayv1.K8sJobMode {
		err = p.createSubmitter(ctx, builder)
	}
	if err != nil {
		return err
	}
	p.dashboard = builder.Head().Address()
	if !p.Owns(p.cluster) || builder.Head().Service == ray.ParentHeadServiceName(p.RayJob) {
		return nil
	}
	// The job does not need this Service, so a failure is only reported.
	_ = p.SyncService(ctx, builder.ParentHeadService(p.RayJob, ray.KindJob))
	return nil
}

func troubleOf(c *rayv1.RayCluster) string {
	for _, kind := range []rayv1.RayClusterConditionType{status.Invalid, rayv1.RayClusterReplicaFailure, status.NodeLabelsMissing, status.Degraded} {
		if condition := meta.FindStatusCondition(c.Status.Conditions, string(kind)); condition != nil {
			return "RayCluster " + c.Name + ": " + condition.Message
		}
	}
	return ""
}

// observe gathers the facts about a running job.
func (p *pass) observe(ctx context.Context) (informed bool, err error) {
	if err = p.findCluster(ctx); err == nil {
		err = p.observeSubmitter(ctx)
	}
	if err != nil || p.cluster == nil {
		return err == nil, err
	}
	if p.validate(); rayv1.IsJobTerminal(p.Status.JobStatus) {
		p.memory.poller.Stop()
	} else {
		p.report = p.follow(ctx)
	}
	return true, nil
}

// release deletes an attempt's cluster and submitter.
func (p *pass) release(ctx context.Context) error {
	c, errCluster := p.FindCluster(ctx, p.Status.RayClusterName)
	job, errJob := p.findSubmitter(ctx)
	if c != nil && !p.Owns(c) {
		c = nil
	}
	p.released = c == nil && job == nil && errCluster == nil && errJob == nil
	if job != nil {
		errJob = p.Delete(ctx, nounSubmitter, job)
	}
	if c != nil {
		errCluster = p.Delete(ctx, ray.KindCluster, c)
	}
	return errors.Join(errCluster, errJob)
}

// finalize stops a deleted job, whose cluster may be another's. The garbage collector does the rest.
func (p *pass) finalize(ctx context.Context) error {
	if !slices.Contains(p.Finalizers, ray.FinalizerJob) {
		return nil
	}
	if !rayv1.IsJobTerminal(p.Status.JobStatus) {
		if err := p.findCluster(ctx); err != nil || !p.stop(ctx) {
			return err
		}
	}
	_, err := p.SetFinalizer(ctx, ray.FinalizerJob, false)
	return err
}
