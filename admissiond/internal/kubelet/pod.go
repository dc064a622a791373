package kubelet

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// criticalPriority is that of the class system-cluster-critical.
const criticalPriority = 2_000_000_000

// Pod is what admission needs of a pod. The exported fields are enough to count
// it against others.
type Pod struct {
	Namespace, Name string
	// UID is the kubelet's, which for a static pod differs from its mirror's.
	UID types.UID
	// Controller is the UID of the pod's controller, if it has one.
	Controller types.UID
	Created    time.Time
	Static     bool
	Priority   int32
	Requests   Resources
	Ports      []Port

	// allocation is set only while it is less than Requests.
	allocation   Resources
	nodeName     string
	osLabel      *string
	os           *corev1.PodOS
	strictGroups bool
	bestEffort   bool
	affinity     nodeaffinity.RequiredNodeAffinity
	tolerations  []corev1.Toleration
}

// NewPod reads a pod that has the API server's defaults. A mirror pod yields its
// static pod.
func NewPod(pod *corev1.Pod) *Pod {
	p := &Pod{
		Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, Created: pod.CreationTimestamp.Time,
		Priority: scheduling.PodPriority(pod), Requests: allocated(pod), Ports: hostPorts(pod),
		nodeName: pod.Spec.NodeName, os: pod.Spec.OS, bestEffort: pod.Status.QOSClass == corev1.PodQOSBestEffort,
		affinity: requiredAffinity(pod), tolerations: tolerations(pod),
	}
	if more := occupied(pod, p.Requests); more != nil {
		p.allocation, p.Requests = p.Requests, more
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		p.Controller = owner.UID
	}
	if uid, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror {
		p.UID, p.Static = types.UID(uid), true
	}
	if os, set := pod.Labels[corev1.LabelOSStable]; set {
		p.osLabel = &os
	}
	if c := pod.Spec.SecurityContext; c != nil && c.SupplementalGroupsPolicy != nil {
		p.strictGroups = *c.SupplementalGroupsPolicy == corev1.SupplementalGroupsPolicyStrict
	}
	return p
}

// Critical reports whether the kubelet would evict other pods to admit this one.
func (p *Pod) Critical() bool { return p.Static || p.Priority >= criticalPriority }

func (p *Pod) mayEvict(other *Pod) bool {
	return p.Critical() && (!other.Critical() || p.Priority > other.Priority)
}

// needs returns what the pod must find free in order to be admitted.
func (p *Pod) needs() Resources {
	if p.allocation != nil {
		return p.allocation
	}
	return p.Requests
}

// requiredAffinity leaves out an affinity with a term that is empty or does not parse.
// That is how a term looks which only a newer Kubernetes can read.
func requiredAffinity(pod *corev1.Pod) nodeaffinity.RequiredNodeAffinity {
	if a := pod.Spec.Affinity; a != nil && a.NodeAffinity != nil && a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		required := a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
		empty := func(t corev1.NodeSelectorTerm) bool { return len(t.MatchExpressions)+len(t.MatchFields) == 0 }
		if _, err := nodeaffinity.NewNodeSelector(required); err != nil || slices.ContainsFunc(required.NodeSelectorTerms, empty) {
			return nodeaffinity.NewRequiredNodeAffinity(pod.Spec.NodeSelector, nil)
		}
	}
	return nodeaffinity.GetRequiredNodeAffinity(pod)
}

// tolerations takes an operator that only a newer Kubernetes knows to match any value.
func tolerations(pod *corev1.Pod) []corev1.Toleration {
	all := slices.Clone(pod.Spec.Tolerations)
	for i := range all {
		switch all[i].Operator {
		case "", corev1.TolerationOpEqual, corev1.TolerationOpLt, corev1.TolerationOpGt:
		default:
			all[i].Operator = corev1.TolerationOpExists
		}
	}
	return all
}

// Port is a port on the Node.
type Port struct {
	IP       string
	Protocol corev1.Protocol
	Number   int32
}

const anyAddress = "0.0.0.0"

// clashes is the rule of the scheduler's HostPortInfo, whose package links the
// whole clientset and would double the agent's memory.
func (p Port) clashes(q Port) bool {
	return p.Protocol == q.Protocol && p.Number == q.Number && (p.IP == q.IP || p.IP == anyAddress || q.IP == anyAddress)
}

func hostPorts(pod *corev1.Pod) []Port {
	sidecars := slices.DeleteFunc(slices.Clone(pod.Spec.InitContainers), func(c corev1.Container) bool {
		return c.RestartPolicy == nil || *c.RestartPolicy != corev1.ContainerRestartPolicyAlways
	})
	var ports []Port
	for _, container := range append(sidecars, pod.Spec.Containers...) {
		for _, p := range container.Ports {
			if p.HostPort > 0 {
				ports = append(ports, Port{cmp.Or(p.HostIP, anyAddress), cmp.Or(p.Protocol, corev1.ProtocolTCP), p.HostPort})
			}
		}
	}
	return ports
}

// Trim returns as much of a pod that has not started as NewPod reads. It leaves
// out commands and environment, which are large and may be secret.
func Trim(pod *corev1.Pod) *corev1.Pod {
	spec := &pod.Spec
	trimmed := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, CreationTimestamp: pod.CreationTimestamp,
			OwnerReferences: pod.OwnerReferences,
			Labels:          only(pod.Labels, corev1.LabelOSStable), Annotations: only(pod.Annotations, corev1.MirrorPodAnnotationKey),
		},
		Spec: corev1.PodSpec{
			InitContainers: trimContainers(spec.InitContainers), Containers: trimContainers(spec.Containers),
			Resources: spec.Resources, Overhead: spec.Overhead, Priority: spec.Priority, OS: spec.OS,
			NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations,
		},
		Status: corev1.PodStatus{QOSClass: pod.Status.QOSClass, ExtendedResourceClaimStatus: pod.Status.ExtendedResourceClaimStatus},
	}
	if a := spec.Affinity; a != nil && a.NodeAffinity != nil {
		trimmed.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: a.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution,
		}}
	}
	if c := spec.SecurityContext; c != nil {
		trimmed.Spec.SecurityContext = &corev1.PodSecurityContext{SupplementalGroupsPolicy: c.SupplementalGroupsPolicy}
	}
	return trimmed
}

func trimContainers(containers []corev1.Container) []corev1.Container {
	var trimmed []corev1.Container
	for _, c := range containers {
		trimmed = append(trimmed, corev1.Container{
			Name: c.Name, Ports: c.Ports, RestartPolicy: c.RestartPolicy,
			Resources: corev1.ResourceRequirements{Requests: c.Resources.Requests},
		})
	}
	return trimmed
}

func only(m map[string]string, key string) map[string]string {
	if value, set := m[key]; set {
		return map[string]string{key: value}
	}
	return nil
}
