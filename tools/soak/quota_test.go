//go:build soak

package soak

import (
	"errors"
	"fmt"
	"slices"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	resourcehelper "k8s.io/component-helpers/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
)

// quota is the queue's in cluster.yaml, in millicores.
const quota = 11_000

func queued(o client.Object) bool { return o.GetLabels()["kueue.x-k8s.io/queue-name"] != "" }

func is(wl *kueue.Workload, condition string) bool {
	return wl != nil && meta.IsStatusConditionTrue(wl.Status.Conditions, condition)
}

func holdsQuota(wl *kueue.Workload) bool {
	return is(wl, kueue.WorkloadQuotaReserved) && !is(wl, kueue.WorkloadFinished)
}

func millicores(workloads ...*kueue.Workload) (sum int64) {
	for _, wl := range workloads {
		for _, set := range wl.Spec.PodSets {
			requests := resourcehelper.PodRequests(&corev1.Pod{Spec: set.Template.Spec}, resourcehelper.PodResourcesOptions{})
			sum += int64(set.Count) * requests.Cpu().MilliValue()
		}
	}
	return sum
}

// rightlyWaiting requires that an owner with no pods be suspended by its user, or in the queue.
func rightlyWaiting(st state, owner client.Object, suspended bool) error {
	if suspended {
		return nil
	}
	workloads := all(st, ownedBy[*kueue.Workload](owner))
	return expect(len(workloads) == 1 && !is(workloads[0], kueue.WorkloadQuotaReserved), "it has no pods, and is not in the queue")
}

func stuckWorkload(st state, wl *kueue.Workload) error {
	free := quota - millicores(all(st, holdsQuota)...)
	return expect(is(wl, kueue.WorkloadQuotaReserved) || is(wl, kueue.WorkloadFinished) || millicores(wl) > free, "it waits though %dm of CPU is free", free)
}

// needsQuota reports whether an owner is meant to have pods at work.
func needsQuota(owner client.Object) bool {
	switch o := owner.(type) {
	case sparkv1.Resource:
		return o.SparkStatus().Phase().Active() && !o.WantsSuspension()
	case *rayv1.RayJob:
		return !o.Spec.Suspend && !rayJobEnded(o)
	}
	return false
}

func leakedQuotaOf(st state, owner client.Object) error {
	for _, wl := range all(st, holdsQuota, ownedBy[*kueue.Workload](owner)) {
		if !needsQuota(owner) || is(wl, kueue.WorkloadEvicted) {
			return fmt.Errorf("%s holds quota for %s: %s", identify(wl), identify(owner), summarize(owner))
		}
	}
	return nil
}

func noLeakedQuota(st state) error {
	var errs []error
	holders, owners := all(st, holdsQuota), all[client.Object](st)
	for _, wl := range holders {
		i := slices.IndexFunc(owners, func(o client.Object) bool { return ownedBy[*kueue.Workload](o)(wl) })
		if i < 0 {
			errs = append(errs, fmt.Errorf("%s holds quota for nobody", identify(wl)))
		} else {
			errs = append(errs, leakedQuotaOf(st, owners[i]))
		}
	}
	var reserved int64
	for _, flavor := range all[*kueue.ClusterQueue](st)[0].Status.FlavorsReservation {
		for _, usage := range flavor.Resources {
			if usage.Name == corev1.ResourceCPU {
				reserved += usage.Total.MilliValue()
			}
		}
	}
	return errors.Join(append(errs, expect(reserved == millicores(holders...), "the queue counts %dm of CPU, and its Workloads %dm", reserved, millicores(holders...)))...)
}

// noPodsOutsideQuota looks at a queued Spark resource whenever it gains a pod or loses its quota.
// One that is deleted is left out, as the garbage collector may take both at once.
func noPodsOutsideQuota(c change) error {
	podBefore, pod := changeOf[*corev1.Pod](c)
	before, after := changeOf[*kueue.Workload](c)
	if (podBefore != nil || pod == nil) && (!holdsQuota(before) || holdsQuota(after)) {
		return nil
	}
	var errs []error
	for _, owner := range all(c.state, staying[sparkv1.Resource], func(r sparkv1.Resource) bool { return queued(r) }) {
		pods := all(c.state, labelled(owner.SparkKind().NameLabel, owner.GetName()), unfinished, func(pod *corev1.Pod) bool {
			return pod.Labels[sparkv1.RoleLabel] != sparkv1.Executor // Those are the simulation's.
		})
		if len(pods) > 0 && len(all(c.state, holdsQuota, ownedBy[*kueue.Workload](owner))) == 0 {
			errs = append(errs, fmt.Errorf("%s has the pod %s and no quota", identify(owner), pods[0].Name))
		}
	}
	return errors.Join(errs...)
}
