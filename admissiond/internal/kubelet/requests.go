package kubelet

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-helpers/resource"
)

// deviceClassPrefix begins the name under which a pod asks for any DeviceClass.
const deviceClassPrefix = "deviceclass.resource.kubernetes.io/"

// resizable holds the resources that can be resized in place.
var resizable = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// allocated returns what the kubelet admits a pod for. That is what it has granted, and
// not what a resize asks for; and it leaves out the devices that come from DRA.
func allocated(pod *corev1.Pod) Resources {
	granted := &corev1.Pod{Spec: corev1.PodSpec{
		InitContainers: grantedTo(pod, pod.Spec.InitContainers, pod.Status.InitContainerStatuses),
		Containers:     grantedTo(pod, pod.Spec.Containers, pod.Status.ContainerStatuses),
		Resources:      pod.Spec.Resources, Overhead: pod.Spec.Overhead,
	}}
	requests := resource.PodRequests(granted, resource.PodResourcesOptions{})
	if total := pod.Status.AllocatedResources; total != nil { // Only where a whole pod can be resized.
		copyResizable(requests, total)
	}
	r := newResources(requests)
	r[corev1.ResourcePods] = 1
	return r
}

func grantedTo(pod *corev1.Pod, containers []corev1.Container, statuses []corev1.ContainerStatus) []corev1.Container {
	pending := resource.IsPodResizeDeferred(pod) || resource.IsPodResizeInfeasible(pod)
	granted := trimContainers(containers)
	for i := range granted {
		c := &granted[i]
		requests := corev1.ResourceList{}
		maps.Copy(requests, c.Resources.Requests)
		maps.DeleteFunc(requests, func(name corev1.ResourceName, _ apiresource.Quantity) bool { return fromDRA(pod, c.Name, name) })
		var reported corev1.ResourceList
		if j := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name }); j >= 0 {
			reported = statuses[j].AllocatedResources
		}
		// While a resize is pending, the spec cannot stand in for a container that reports nothing.
		if reported != nil || pending {
			copyResizable(requests, reported)
		}
		c.Resources.Requests = requests
	}
	return granted
}

func copyResizable(to, from corev1.ResourceList) {
	for _, name := range resizable {
		delete(to, name)
		if amount, set := from[name]; set {
			to[name] = amount
		}
	}
}

func fromDRA(pod *corev1.Pod, container string, name corev1.ResourceName) bool {
	claim := pod.Status.ExtendedResourceClaimStatus
	return strings.HasPrefix(string(name), deviceClassPrefix) ||
		claim != nil && slices.ContainsFunc(claim.RequestMappings, func(m corev1.ContainerExtendedResourceRequest) bool {
			return m.ContainerName == container && m.ResourceName == string(name)
		})
}

// occupied returns what the kubelet counts a pod at when it admits another, if that is
// more than its allocation, as it is until a smaller size has been applied. Otherwise it is nil.
func occupied(pod *corev1.Pod, allocation Resources) (more Resources) {
	// The library leaves the spec out only for a resize that is infeasible.
	byStatus := *pod
	byStatus.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodResizePending, Reason: corev1.PodReasonInfeasible}}
	reported := newResources(resource.PodRequests(&byStatus, resource.PodResourcesOptions{
		UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true,
	}))
	for _, name := range resizable {
		if reported[name] <= allocation[name] {
			continue
		}
		if more == nil {
			more = maps.Clone(allocation)
		}
		more[name] = reported[name]
	}
	return more
}
