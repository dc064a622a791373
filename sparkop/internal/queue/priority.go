package queue

import (
	"context"
	"fmt"

	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"github.com/nodewell-io/nodewell/sparkop/internal/pass"
)

// prioritize sets wl's priority from the owner's label or from want's pods. An
// operator that may not read the classes leaves it as it is, and queues all the same.
func prioritize(ctx context.Context, p *pass.Pass, wl, want *kueue.Workload) error {
	class, value, err := priority(ctx, p, want)
	switch {
	case apierrors.IsForbidden(err):
		return nil
	case err != nil:
		return fmt.Errorf("finding the priority of Workload %s: %w", wl.Name, err)
	}
	wl.Spec.PriorityClassRef, wl.Spec.Priority = class, &value
	return nil
}

// reprioritize follows a change of the owner's label, where Kueue allows one.
func reprioritize(ctx context.Context, p *pass.Pass, wl, want *kueue.Workload) error {
	var current string
	if class := wl.Spec.PriorityClassRef; class != nil && class.Kind != kueue.WorkloadPriorityClassKind {
		return nil
	} else if class != nil {
		current = class.Name
	}
	label := p.Owner.GetLabels()[PriorityClassLabel]
	if label == current || is(wl, kueue.WorkloadQuotaReserved) && (label == "" || current == "") {
		return nil
	}
	return prioritize(ctx, p, wl, want)
}

func priority(ctx context.Context, p *pass.Pass, want *kueue.Workload) (*kueue.PriorityClassRef, int32, error) {
	if name := p.Owner.GetLabels()[PriorityClassLabel]; name != "" {
		var class kueue.WorkloadPriorityClass
		err := p.API.Get(ctx, client.ObjectKey{Name: name}, &class)
		return kueue.NewWorkloadPriorityClassRef(name), class.Value, err
	}
	for _, set := range want.Spec.PodSets {
		if name := set.Template.Spec.PriorityClassName; name != "" {
			var class schedulingv1.PriorityClass
			err := p.API.Get(ctx, client.ObjectKey{Name: name}, &class)
			return kueue.NewPodPriorityClassRef(name), class.Value, err
		}
	}
	var classes schedulingv1.PriorityClassList
	err := p.API.List(ctx, &classes)
	var lowest *kueue.PriorityClassRef
	var value int32
	for _, class := range classes.Items {
		if class.GlobalDefault && (lowest == nil || class.Value < value) {
			lowest, value = kueue.NewPodPriorityClassRef(class.Name), class.Value
		}
	}
	return lowest, value, err
}
