package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"golang.org/x/time/rate"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	nodeclient "github.com/nodewell-io/nodewell/proto/nodemetadata/client"
	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
	"github.com/nodewell-io/nodewell/rayop/internal/ray"
	"github.com/nodewell-io/nodewell/services/operator"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Register adds the controller to an operator whose cache follows [CacheOptions].
// Every replica fills the caches and the store; only the leader acts.
func (r *Reconciler) Register(ctx context.Context, op *operator.Operator) error {
	if r.Options.Concurrency < 1 {
		return errors.New("--reconcile-concurrency must be at least 1")
	}
	mgr := op.Manager
	r.client, r.api, r.events = mgr.GetClient(), mgr.GetAPIReader(), op.Events
	r.core = op.Core
	r.progressWrites, r.routineEvents = rate.NewLimiter(15, 30), rate.NewLimiter(2, 30)
	r.metrics = newMetrics(op)

	gate, err := r.watchPods(ctx, op)
	if err != nil {
		return err
	}
	b := builder.ControllerManagedBy(mgr).For(&rayv1.RayCluster{}).WatchesRawSource(gate).WithOptions(controller.Options{
		MaxConcurrentReconciles: r.Options.Concurrency,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 30*time.Second),
		ReconciliationTimeout:   5 * time.Minute,
	})
	for _, child := range childTypes() {
		if err := mgr.GetFieldIndexer().IndexField(ctx, child, indexCluster, clusterLabel); err != nil {
			return fmt.Errorf("indexing children: %w", err)
		}
		b.Watches(child, handler.EnqueueRequestsFromMapFunc(toCluster))
	}
	return errors.Join(b.Complete(r), r.watchNodes(op), mgr.Add(manager.RunnableFunc(r.watchRivals)))
}

func childTypes() []client.Object {
	all := []client.Object{&corev1.Service{}, &batchv1.Job{}}
	for _, kind := range metadataKinds {
		child := &metav1.PartialObjectMetadata{}
		child.SetGroupVersionKind(kind)
		all = append(all, child)
	}
	return all
}

func clusterLabel(child client.Object) []string { return []string{child.GetLabels()[ray.LabelCluster]} }

func toCluster(_ context.Context, child client.Object) []reconcile.Request {
	return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: child.GetNamespace(), Name: clusterLabel(child)[0]}}}
}

// wake does nothing until this replica leads, when every cluster gets a pass anyway.
func (r *Reconciler) wake(cluster types.NamespacedName, after time.Duration) {
	if q := r.queue.Load(); q != nil {
		(*q).AddAfter(reconcile.Request{NamespacedName: cluster}, after)
	}
}

// podChanged lets events gather for longer the more pods a pass must look at,
// which keeps the cost of starting a cluster linear in its size.
func (r *Reconciler) podChanged(cluster types.NamespacedName) {
	r.wake(cluster, 20*time.Millisecond+time.Duration(r.Store.Count(cluster))*100*time.Microsecond)
}

func (r *Reconciler) watchPods(ctx context.Context, op *operator.Operator) (*gate, error) {
	informer, err := op.Manager.GetCache().GetInformer(ctx, &corev1.Pod{})
	if err != nil {
		return nil, fmt.Errorf("watching pods: %w", err)
	}
	registration, err := informer.AddEventHandler(r.Store.Handler(r.podChanged))
	if err != nil {
		return nil, err
	}
	r.filled = registration.HasSynced
	return &gate{Reconciler: r, namespaces: op.Namespaces}, nil
}

// PodsSynced reports whether the store has been filled.
func (r *Reconciler) PodsSynced() bool { return r.filled() }

// gate is the source of the events that do not come from the manager's cache. As a
// syncing source it also holds back the first pass until it is safe to write.
type gate struct {
	*Reconciler
	namespaces []string
}

func (*gate) String() string { return "pods, Node labels and KubeRay" }

func (g *gate) Start(_ context.Context, q queue) error {
	g.queue.Store(&q)
	return nil
}

func (g *gate) WaitForSync(ctx context.Context) error {
	if !toolscache.WaitForCacheSync(ctx.Done(), g.filled, g.Rivals.Synced) {
		return fmt.Errorf("waiting for the watches of pods and of KubeRay: %w", ctx.Err())
	}
	if len(g.namespaces) == 0 {
		return g.Store.CatchUp(ctx, g.api, metav1.NamespaceAll)
	}
	return errors.Join(inParallel(g.namespaces, func(namespace string) error { return g.Store.CatchUp(ctx, g.api, namespace) })...)
}

// watchNodes wakes the clusters that wait for a Node's labels. It hears of no
// other change to a Node.
func (r *Reconciler) watchNodes(op *operator.Operator) error {
	watcher := op.Nodes.NewWatcher(&nodemetadatav1.WatchNodesRequest{
		Projection: &nodemetadatav1.Projection{Fields: []string{"name"}, LabelKeys: r.Rules.Allowed},
	})
	r.verdicts.watching = watcher.Fresh
	return op.Manager.Add(manager.RunnableFunc(func(ctx context.Context) error {
		return watcher.Run(ctx, func(change nodeclient.Change) {
			for _, cluster := range r.verdicts.overturn(change.Name) {
				r.wake(cluster, 0)
			}
		})
	}))
}

// watchRivals wakes every cluster when a KubeRay starts or stops.
func (r *Reconciler) watchRivals(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-r.Rivals.Changed():
		}
		var all rayv1.RayClusterList
		if err := r.client.List(ctx, &all); err != nil {
			return err
		}
		for i := range all.Items {
			r.wake(client.ObjectKeyFromObject(&all.Items[i]), 0)
		}
	}
}
