package nodecache

import (
	"fmt"
	"maps"
	"reflect"
	goruntime "runtime"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/nodecache/internal/store"
)

// informer is a stock informer of stubs, which shows its users only real objects.
// Queueing, resync, indexes and sync tracking all stay client-go's, and so do the
// methods that later releases add.
type informer struct {
	toolscache.SharedIndexInformer

	stubs        toolscache.Indexer
	metadataOnly bool
	transform    toolscache.TransformFunc
	// mayShare says that the transform's results may have parts in common.
	mayShare bool
}

func newInformer(source toolscache.ListerWatcher, metadataOnly bool, resync time.Duration, indexers toolscache.Indexers) *informer {
	i := &informer{metadataOnly: metadataOnly}
	indexers = i.wrapIndexers(indexers)
	// A Node has no namespace. The stock index would build each one, to file them all under "".
	indexers[toolscache.NamespaceIndex] = func(any) ([]string, error) { return nil, nil }
	s := stubSource{toolscache.ToListerWatcherWithContext(source)}
	i.SharedIndexInformer = toolscache.NewSharedIndexInformerWithOptions(
		&toolscache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}, &stub{},
		toolscache.SharedIndexInformerOptions{ResyncPeriod: resync, Indexers: indexers, ObjectDescription: "*v1.Node"})
	i.stubs = i.SharedIndexInformer.GetIndexer()
	return i
}

// SetTransform applies transform to a whole object as it is stored, and to a packed one as it is built.
func (i *informer) SetTransform(transform toolscache.TransformFunc) error {
	mayShare := transform != nil && !stripsManagedFields(transform)
	transform = oneAtATime(transform)
	err := i.SharedIndexInformer.SetTransform(func(object any) (any, error) {
		s, ok := object.(*stub)
		if !ok || s.whole == nil || transform == nil {
			return object, nil
		}
		whole, err := transform(s.whole)
		return &stub{whole: whole}, err
	})
	if err == nil {
		i.transform, i.mayShare = transform, mayShare
	}
	return err
}

// stripsManagedFields recognises controller-runtime's own transform, which is the usual one.
// It goes by name, since inlining gives the function another address in each caller.
func stripsManagedFields(transform toolscache.TransformFunc) bool {
	return strings.Contains(goruntime.FuncForPC(reflect.ValueOf(transform).Pointer()).Name(), ".TransformStripManagedFields.")
}

// oneAtATime keeps a stock informer's promise to a transform, which may have state and no lock.
func oneAtATime(transform toolscache.TransformFunc) toolscache.TransformFunc {
	if transform == nil {
		return nil
	}
	var mu sync.Mutex
	return func(object any) (any, error) {
		mu.Lock()
		defer mu.Unlock()
		return transform(object)
	}
}

// object returns what a stub stands for. Anything else it returns as it is.
func (i *informer) object(stored any) (any, error) {
	switch s := stored.(type) {
	case *stub:
		if s.packed == nil {
			return s.whole, nil
		}
		return i.build(s.packed)
	case toolscache.DeletedFinalStateUnknown:
		var err error
		s.Obj, err = i.object(s.Obj)
		return s, err
	default:
		return stored, nil
	}
}

func (i *informer) build(node *store.Node) (any, error) {
	built := node.Object(i.metadataOnly)
	if i.metadataOnly {
		built.GetObjectKind().SetGroupVersionKind(nodeKind)
	}
	if i.transform == nil {
		return built, nil
	}
	transformed, err := i.transform(built)
	if err != nil {
		return nil, fmt.Errorf("transforming Node %s: %w", node.Name, err)
	}
	if object, ok := transformed.(metav1.Object); ok {
		object.SetGenerateName(store.PartialCopy) // A transform may have copied only some fields.
	}
	return transformed, nil
}

// private is [informer.object] for a reader, who may change the result.
func (i *informer) private(stored any) (any, error) {
	built, err := i.object(stored)
	object, ok := built.(runtime.Object)
	if !ok {
		return built, err
	}
	if s, ok := stored.(*stub); ok && (s.packed == nil || i.mayShare) {
		object = object.DeepCopyObject()
	}
	object.GetObjectKind().SetGroupVersionKind(nodeKind)
	return object, nil
}

// into is [informer.private] into the reader's own object.
func (i *informer) into(s *stub, out client.Object) error {
	switch out := out.(type) {
	case *corev1.Node:
		if s.packed == nil || i.transform != nil {
			return assign(i, s, out)
		}
		*out = corev1.Node{}
		s.packed.Into(out)
	case *metav1.PartialObjectMetadata:
		if s.packed == nil || i.transform != nil {
			return assign(i, s, out)
		}
		*out = metav1.PartialObjectMetadata{}
		s.packed.MetadataInto(&out.ObjectMeta)
	}
	out.GetObjectKind().SetGroupVersionKind(nodeKind)
	return nil
}

func assign[T any](i *informer, s *stub, out *T) error {
	object, err := i.private(s)
	if err != nil {
		return err
	}
	typed, ok := object.(*T)
	if !ok {
		return fmt.Errorf("the cache's transform gave a %T, but a %T was asked for", object, out)
	}
	*out = *typed
	return nil
}

func (i *informer) stub(name string) *stub {
	stored, _, _ := i.stubs.GetByKey(name) // The stock store returns no errors.
	s, _ := stored.(*stub)
	return s
}

// matching returns the stubs that a selector matches, up to a limit if that is positive.
func (i *informer) matching(selector labels.Selector, limit int64) (matched []*stub) {
	for _, stored := range i.stubs.List() {
		if limit > 0 && int64(len(matched)) == limit {
			break
		}
		if s := stored.(*stub); selector == nil || selector.Empty() || i.matches(selector, s) {
			matched = append(matched, s)
		}
	}
	return matched
}

// matches looks at the labels that a reader would see. They stay packed unless the
// transform changes them, which it takes one build to find out.
func (i *informer) matches(selector labels.Selector, s *stub) bool {
	if s.packed != nil && (i.transform == nil || s.labelsKept.Load()) {
		return selector.Matches(s.packed.Labels())
	}
	built, _ := i.objectOrLog(s)
	object, ok := built.(metav1.Object)
	if !ok {
		return false
	}
	if s.packed != nil {
		var before metav1.ObjectMeta
		s.packed.MetadataInto(&before)
		s.labelsKept.Store(maps.Equal(before.Labels, object.GetLabels()))
	}
	return selector.Matches(labels.Set(object.GetLabels()))
}
