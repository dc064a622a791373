package queue

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
	"github.com/nodewell-io/nodewell/sparkop/internal/pass"
)

// What Kueue's webhooks put on a pod, and on a StatefulSet's template, to hold its pods back.
const (
	admissionGate       = "kueue.x-k8s.io/admission"
	suspendedAnnotation = "kueue.x-k8s.io/pod-suspending-parent"
)

// CheckQueuedOnce looks at a pod or a StatefulSet as it was stored, after Kueue's webhooks.
// If they have taken it over, it would wait for a second quota or for no queue at all.
// They may put the pods of an owner that is in no queue into one, and those then run.
func CheckQueuedOnce(p *pass.Pass, stored metav1.Object, pod corev1.PodTemplateSpec) error {
	held := gated(&pod.Spec) || metav1.HasAnnotation(pod.ObjectMeta, suspendedAnnotation)
	switch admitted := WasAdmitted(pod.ObjectMeta); {
	case admitted && (held || Queued(stored)):
		return takenOver(p, stored.GetName())
	case held && !Queued(stored):
		return fmt.Errorf("%s is held by Kueue, whose manageJobsWithoutQueueName lets nothing run outside a queue; give the %s the label %s",
			stored.GetName(), p.Owner.SparkKind().Name, QueueLabel)
	default:
		return nil
	}
}

// CheckPods is [CheckQueuedOnce] for the pods that StatefulSets have made, as the cache holds them.
func CheckPods(p *pass.Pass, pods []corev1.Pod) error {
	if wasAdmitted(p) && slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil && gated(&pod.Spec) }) {
		return takenOver(p, "a pod")
	}
	return nil
}

func gated(spec *corev1.PodSpec) bool {
	return slices.Contains(spec.SchedulingGates, corev1.PodSchedulingGate{Name: admissionGate})
}

func takenOver(p *pass.Pass, what string) error {
	return fmt.Errorf(`%s is held by Kueue's own webhook, because of manageJobsWithoutQueueName or a LocalQueue "default"; add %s.%s.%s to integrations.externalFrameworks in Kueue's configuration`,
		what, p.Owner.SparkKind().Name, sparkv1.GroupVersion.Version, sparkv1.GroupVersion.Group)
}
