package watch

import (
	"context"
	"log/slog"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
	"github.com/nodewell-io/nodewell/sparkop/internal/pass"
	"github.com/nodewell-io/nodewell/sparkop/internal/podspec"
	"github.com/nodewell-io/nodewell/sparkop/internal/queue"
)

type workQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// What a user or Kueue asks for goes before the bookkeeping of pods that already
// run, so that a burst of applications gets its drivers first.
const (
	request     = 0
	bookkeeping = handler.LowPriority
)

func wake(q workQueue, priority int, key client.ObjectKey) {
	q.(priorityqueue.PriorityQueue[reconcile.Request]).AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: key})
}

// Register starts a reconciler with the manager. list is of its kind, and
// workloads is nil if Kueue is off.
func Register(ctx context.Context, mgr manager.Manager, r *pass.Reconciler, list client.ObjectList, workloads *queue.Watch, workers int) error {
	kind := r.New().SparkKind()
	err := mgr.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, kind.NameLabel, func(pod client.Object) []string {
		return strings.Fields(pass.OwnerName(kind, pod))
	})
	if err != nil {
		return err
	}
	if _, err := mgr.GetCache().GetInformer(ctx, r.New()); err != nil { // Now, so that a standby is warm.
		return err
	}
	b := builder.ControllerManagedBy(mgr).Named(strings.ToLower(kind.Name)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers, UsePriorityQueue: new(true), ReconciliationTimeout: 2 * time.Minute}).
		Watches(r.New(), resourceChanges()).
		Watches(&corev1.Pod{}, podChanges(kind))
	if workloads != nil {
		b = b.WatchesRawSource(workloadChanges(workloads, mgr.GetCache(), list))
	}
	return b.Complete(r)
}

func resourceChanges() handler.Funcs {
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q workQueue) {
			wake(q, request, client.ObjectKeyFromObject(e.Object))
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q workQueue) {
			wake(q, bookkeeping, client.ObjectKeyFromObject(e.Object))
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q workQueue) {
			before, after := e.ObjectOld.(sparkv1.Resource), e.ObjectNew.(sparkv1.Resource)
			switch {
			case edited(before, after):
				wake(q, request, client.ObjectKeyFromObject(after))
			case moved(before.SparkStatus(), after.SparkStatus()):
				wake(q, bookkeeping, client.ObjectKeyFromObject(after))
			}
		},
	}
}

// edited includes a deletion, which raises the generation.
func edited(before, after sparkv1.Resource) bool {
	return before.GetUID() != after.GetUID() || before.GetGeneration() != after.GetGeneration() ||
		!maps.Equal(before.GetLabels(), after.GetLabels()) || !maps.Equal(before.GetAnnotations(), after.GetAnnotations())
}

// moved leaves out the first Submitted, on which the pass that wrote it has already acted.
func moved(before, after *sparkv1.Status) bool {
	if before.Phase() == "" && after.Phase() == sparkv1.Submitted {
		return false
	}
	return before.Phase() != after.Phase() || before.CurrentState.LastTransitionTime != after.CurrentState.LastTransitionTime
}

func podChanges(kind sparkv1.Kind) handler.Funcs {
	wakeOwner := func(q workQueue, pod client.Object) {
		if name := pass.OwnerName(kind, pod); name != "" {
			wake(q, bookkeeping, client.ObjectKey{Namespace: pod.GetNamespace(), Name: name})
		}
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q workQueue) { wakeOwner(q, e.Object) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q workQueue) { wakeOwner(q, e.Object) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q workQueue) {
			before, after := e.ObjectOld.(*corev1.Pod), e.ObjectNew.(*corev1.Pod)
			if after.Labels[sparkv1.RoleLabel] == sparkv1.Driver || gist(before) != gist(after) {
				wakeOwner(q, after)
			}
		},
	}
}

// gist is all that matters of a pod that is not a driver.
func gist(pod *corev1.Pod) [5]bool {
	return [5]bool{podspec.Ready(pod), podspec.Finished(pod), podspec.Unschedulable(pod), len(pod.Spec.SchedulingGates) > 0, pod.DeletionTimestamp != nil}
}

func workloadChanges(workloads *queue.Watch, cached client.Reader, list client.ObjectList) source.Func {
	return func(ctx context.Context, q workQueue) error {
		// Without this pause, a restart would read every queued owner's Workload by itself.
		_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) { return workloads.Tried(), nil })
		if !workloads.Listed() {
			go wakeOnceListed(ctx, workloads, cached, list, q)
		}
		return workloads.Subscribe(func(owner client.ObjectKey) { wake(q, request, owner) })
	}
}

// wakeOnceListed spares the owners that were held for want of Kueue the rest of their interval.
func wakeOnceListed(ctx context.Context, workloads *queue.Watch, cached client.Reader, list client.ObjectList, q workQueue) {
	err := wait.PollUntilContextCancel(ctx, time.Second, false, func(context.Context) (bool, error) { return workloads.Listed(), nil })
	if err != nil || cached.List(ctx, list, client.HasLabels{queue.QueueLabel}) != nil {
		return
	}
	slog.InfoContext(ctx, "Kueue's Workloads can now be watched")
	_ = meta.EachListItem(list, func(owner runtime.Object) error {
		wake(q, request, client.ObjectKeyFromObject(owner.(client.Object)))
		return nil
	})
}
