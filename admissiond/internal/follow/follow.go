// Package follow hands a watch's objects to callbacks, cut down as they arrive.
// Unlike an informer it keeps no copy, and says when it has lost the API server.
package follow

import (
	"context"
	"errors"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// Source lists and watches a collection.
type Source struct {
	List  func(context.Context, metav1.ListOptions) (runtime.Object, error)
	Watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
	// Fields and Labels are selectors.
	Fields, Labels string
}

// Path is the collection at a path of the API server.
func Path(api rest.Interface, path string) Source {
	request := func(o *metav1.ListOptions) *rest.Request {
		return api.Get().AbsPath(path).VersionedParams(o, metav1.ParameterCodec)
	}
	return Source{
		List: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			return request(&o).Do(ctx).Get()
		},
		Watch: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			o.Watch = true
			return request(&o).Watch(ctx)
		},
	}
}

// Pods is the pods of all namespaces that match a field selector.
func Pods(api rest.Interface, fields string) Source {
	source := Path(api, "/api/v1/pods")
	source.Fields = fields
	return source
}

// Handler hears of objects of type O as values of type T, one call at a time.
type Handler[O, T any] struct {
	// Read cuts an object down. If it returns false, nothing is heard of the object.
	Read           func(*O) (T, bool)
	Update, Delete func(T)
	// Replace gets the whole collection, at the start and after a gap.
	Replace func([]T)
	// Health, if not nil, is kept current.
	Health *Health
}

// Run follows the source until ctx ends.
func (h Handler[O, T]) Run(ctx context.Context, source Source) {
	if h.Health == nil {
		h.Health = &Health{}
	}
	selected := func(o metav1.ListOptions) metav1.ListOptions {
		o.FieldSelector, o.LabelSelector = source.Fields, source.Labels
		return o
	}
	cache.NewReflector(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
			list, err := source.List(ctx, selected(o))
			h.Health.Set(err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
			events, err := source.Watch(ctx, selected(o))
			h.Health.Set(err)
			if err == nil && o.SendInitialEvents != nil {
				h.Health.Set(errSyncing)
			}
			return events, err
		},
	}, new(O), store[O, T]{h}, 0).RunWithContext(ctx)
}

var errSyncing = errors.New("still reading from the API server")

// Health says whether a watch is current. The zero value has not started.
type Health struct {
	synced atomic.Bool
	err    atomic.Pointer[error]
}

// Set records the result of a request.
func (h *Health) Set(err error) { h.err.Store(&err) }

// MarkSynced records that the whole collection has been handled.
func (h *Health) MarkSynced() {
	h.Set(nil)
	h.synced.Store(true)
}

// Current returns why the watch may be behind, or nil.
func (h *Health) Current() error {
	if err := h.err.Load(); err != nil && *err != nil {
		return *err
	}
	if !h.synced.Load() {
		return errSyncing
	}
	return nil
}

// Ready passes for good after the first sync. Readiness that followed the API
// server would take every replica out together.
func (h *Health) Ready() error {
	if h.synced.Load() {
		return nil
	}
	return h.Current()
}

// item is what the reflector holds of an object until a streamed list is complete.
// Objects that Read passes over have no name, and so share one place.
type item[T any] struct {
	metav1.ObjectMeta

	value T
	kept  bool
}

// store adapts a Handler to the reflector.
type store[O, T any] struct{ h Handler[O, T] }

func (s store[O, T]) read(object any) *item[T] {
	whole, ok := object.(*O)
	if !ok {
		return object.(*item[T])
	}
	it := &item[T]{}
	if it.value, it.kept = s.h.Read(whole); it.kept {
		meta := object.(metav1.Object)
		it.Namespace, it.Name = meta.GetNamespace(), meta.GetName()
	}
	return it
}

func (s store[O, T]) pass(object any, to func(T)) {
	if it := s.read(object); it.kept && to != nil {
		to(it.value)
	}
}

func (s store[O, T]) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return s.read(object), nil }
}

func (s store[O, T]) Add(object any) error    { s.pass(object, s.h.Update); return nil }
func (s store[O, T]) Update(object any) error { s.pass(object, s.h.Update); return nil }
func (s store[O, T]) Delete(object any) error { s.pass(object, s.h.Delete); return nil }
func (s store[O, T]) Resync() error           { return nil }

func (s store[O, T]) Replace(objects []any, _ string) error {
	if s.h.Replace != nil {
		var values []T
		for _, object := range objects {
			s.pass(object, func(value T) { values = append(values, value) })
		}
		s.h.Replace(values)
	}
	s.h.Health.MarkSynced()
	return nil
}
