// Package parent holds what the controllers of RayJobs, RayServices and RayCronJobs
// share: the shell of a pass, and the handling of the clusters and Services that they own.
package parent

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/nodewell-io/nodewell/rayop/internal/build"
	"github.com/nodewell-io/nodewell/rayop/internal/dashboard"
	"github.com/nodewell-io/nodewell/rayop/internal/pods"
	"github.com/nodewell-io/nodewell/rayop/internal/ray"
	"github.com/nodewell-io/nodewell/rayop/internal/rival"
	"github.com/nodewell-io/nodewell/rayop/internal/validate"
	"github.com/nodewell-io/nodewell/services/kubemeta"
	"github.com/nodewell-io/nodewell/services/operator"
)

// Kit is what the controllers share with each other and with that of RayClusters.
// Set the exported fields, then call [Kit.Init].
type Kit struct {
	Operator   *operator.Operator
	Build      *build.Options
	Rules      *validate.Rules
	Pods       *pods.Store
	Rivals     *rival.Detector
	Dashboards *dashboard.Client
	// PodsSynced reports whether Pods has been filled.
	PodsSynced  func() bool
	Concurrency int

	// Client reads from the cache, whose objects must not be changed; API reads live.
	Client client.Client
	API    client.Reader
	// routine rations the events that only show progress.
	routine *rate.Limiter
}

// indexParent indexes the children of RayJobs and RayServices by their owner's UID.
const indexParent = "parent"

// Init prepares the operator's cache.
func (k *Kit) Init(ctx context.Context) error {
	mgr := k.Operator.Manager
	k.Client, k.API, k.routine = mgr.GetClient(), mgr.GetAPIReader(), rate.NewLimiter(5, 30)
	for _, child := range []client.Object{&rayv1.RayCluster{}, &corev1.Service{}} {
		if err := mgr.GetFieldIndexer().IndexField(ctx, child, indexParent, parentUID); err != nil {
			return fmt.Errorf("indexing children: %w", err)
		}
	}
	return nil
}

func parentUID(child client.Object) []string {
	if owner := metav1.GetControllerOfNoCopy(child); owner != nil && (owner.Kind == ray.KindJob || owner.Kind == ray.KindService) {
		return []string{string(owner.UID)}
	}
	return nil
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Controller reconciles objects of type T, and keeps an M for each between passes.
// What is in an M only saves requests, so losing it in a restart is safe.
type Controller[T client.Object, M any] struct {
	*Kit
	Kind    string
	New     func() T
	NewList func() client.ObjectList
	// Workers is the number of objects to work on at once.
	Workers int
	// ManagedBy returns the field of that name.
	ManagedBy func(T) *string
	// Run makes one pass. The object shares all that it points to with the cache.
	Run func(context.Context, *Pass, T, *M) error

	queue atomic.Pointer[queue]
	// memories holds a *memory[M] by object. The queue gives each to one goroutine at a time.
	memories sync.Map
}

type memory[M any] struct {
	tenure
	own M
}

// tenure lasts for as long as rayop is in charge of an object.
type tenure struct {
	uid types.UID
	// written is the resource version of rayop's last write to the object.
	written string
	// ctx ends the object's pollers.
	ctx    context.Context
	cancel context.CancelFunc
}

// Builder returns the controller's builder, to which the caller adds its children.
func (c *Controller[T, M]) Builder() *builder.Builder {
	c.Rivals.OnChange(c.wakeAll)
	return builder.ControllerManagedBy(c.Operator.Manager).For(c.New()).WatchesRawSource(gate[T, M]{c}).WithOptions(controller.Options{
		MaxConcurrentReconciles: c.Workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 30*time.Second),
		ReconciliationTimeout:   time.Minute,
	})
}

// Reconcile implements [reconcile.Reconciler].
func (c *Controller[T, M]) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	object, key := c.New(), req.NamespacedName
	err := c.Operator.Manager.GetCache().Get(ctx, key, object)
	if apierrors.IsNotFound(err) || err == nil && ray.NamesAnother(c.ManagedBy(object)) {
		c.forget(key)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	if evidence := c.Rivals.Manager(key.Namespace); evidence != "" {
		c.forget(key)
		c.Operator.Events.Event(object, corev1.EventTypeWarning, "WaitingForKubeRay",
			"rayop leaves this "+c.Kind+" alone while KubeRay ("+evidence+") may manage its namespace.")
		return reconcile.Result{}, nil
	}
	m := c.recall(key, object.GetUID())
	if m.written != "" && kubemeta.Older(object.GetResourceVersion(), m.written) {
		return reconcile.Result{}, nil // The event of that write will start another pass.
	}
	m.written = ""
	p := &Pass{Kit: c.Kit, Now: time.Now(), Wake: func() { c.wake(key, 0) }, kind: c.Kind, object: object, tenure: &m.tenure}
	if err = c.Run(ctx, p, object, &m.own); !p.next.IsZero() {
		c.wake(key, time.Until(p.next)) // Unlike RequeueAfter, this keeps a deadline beside an error.
	}
	return reconcile.Result{}, err
}

func (c *Controller[T, M]) recall(key types.NamespacedName, uid types.UID) *memory[M] {
	if stored, ok := c.memories.Load(key); ok && stored.(*memory[M]).uid == uid {
		return stored.(*memory[M])
	}
	c.forget(key)
	m := &memory[M]{tenure: tenure{uid: uid}}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	c.memories.Store(key, m)
	return m
}

func (c *Controller[T, M]) forget(key types.NamespacedName) {
	if stored, ok := c.memories.LoadAndDelete(key); ok {
		stored.(*memory[M]).cancel()
	}
}

// wake does nothing until this replica leads, when every object gets a pass anyway.
func (c *Controller[T, M]) wake(key types.NamespacedName, after time.Duration) {
	if q := c.queue.Load(); q != nil {
		(*q).AddAfter(reconcile.Request{NamespacedName: key}, after)
	}
}

func (c *Controller[T, M]) wakeAll(ctx context.Context) {
	if c.queue.Load() != nil {
		_ = c.each(ctx, func(object T) { c.wake(client.ObjectKeyFromObject(object), 0) }) // The cache fails only as rayop ends.
	}
}

func (c *Controller[T, M]) each(ctx context.Context, visit func(T)) error {
	list := c.NewList()
	if err := c.Operator.Manager.GetCache().List(ctx, list); err != nil {
		return err
	}
	return meta.EachListItem(list, func(object runtime.Object) error {
		visit(object.(T))
		return nil
	})
}

// gate hands the controller its queue, and holds back the first pass until it is safe to write.
type gate[T client.Object, M any] struct{ *Controller[T, M] }

func (gate[T, M]) String() string { return "dashboards and KubeRay" }

func (g gate[T, M]) Start(_ context.Context, q queue) error {
	g.queue.Store(&q)
	return nil
}

func (g gate[T, M]) WaitForSync(ctx context.Context) error {
	if !toolscache.WaitForCacheSync(ctx.Done(), g.PodsSynced, g.Rivals.Synced) {
		return fmt.Errorf("waiting for the pods and KubeRay: %w", ctx.Err())
	}
	return nil
}
