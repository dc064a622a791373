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
	if Queued(stored) && WasAdmitted(pod.ObjectMeta) || !Queued(stored) && held {
		return takenOver(p, stored)
	}
	return nil
}

// CheckPod is [CheckQueuedOnce] for a pod that a StatefulSet has made, as the cache holds it.
func CheckPod(p *pass.Pass, pod *corev1.Pod) error {
	if wasAdmitted(p) && pod.DeletionTimestamp == nil && gated(&pod.Spec) {
		return takenOver(p, pod)
	}
	return nil
}

func gated(spec *corev1.PodSpec) bool {
	return slices.Contains(spec.SchedulingGates, corev1.PodSchedulingGate{Name: admissionGate})
}

func takenOver(p *pass.Pass, stored metav1.Object) error {
	return fmt.Errorf(`%s is held by Kueue's own webhook, because of manageJobsWithoutQueueName or a LocalQueue "default"; add %s.%s.%s to integrations.externalFrameworks in Kueue's configuration`,
		stored.GetName(), p.Owner.SparkKind().Name, sparkv1.GroupVersion.Version, sparkv1.GroupVersion.Group)
}
