package nodecache

import (
	"context"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/nodewell-io/nodewell/nodecache/internal/handoff"
	"github.com/nodewell-io/nodewell/nodecache/internal/store"
)

// stub is what the stock informer queues and stores in place of a Node.
type stub struct {
	packed *store.Node
	// whole is set in its place for a bookmark, and for an object from the API server.
	whole any
	// labelsKept says that the transform has been seen to leave packed's labels alone.
	labelsKept atomic.Bool
}

func (*stub) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject has nothing to copy, as nobody changes a stub.
func (s *stub) DeepCopyObject() runtime.Object { return s }

// GetObjectMeta gives the informer the name and the version, which are all that it reads.
func (s *stub) GetObjectMeta() metav1.Object {
	if s.packed != nil {
		return &metav1.ObjectMeta{Name: s.packed.Name, ResourceVersion: s.packed.ResourceVersion()}
	}
	accessor, _ := meta.Accessor(s.whole) // The informer reports a nil.
	return accessor
}

// stubSource makes controller-runtime's requests, and returns the answers as stubs.
type stubSource struct {
	next toolscache.ListerWatcherWithContext
}

func (s stubSource) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	ctx, answer := handoff.Ask(ctx)
	list, err := s.next.ListWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	listMeta, err := meta.ListAccessor(list)
	if err != nil {
		return nil, err
	}
	stubs := &internalversion.List{ListMeta: metav1.ListMeta{ResourceVersion: listMeta.GetResourceVersion(), Continue: listMeta.GetContinue()}}
	if answer.List != nil {
		for _, node := range answer.List.Nodes {
			stubs.Items = append(stubs.Items, &stub{packed: node})
		}
	}
	return stubs, meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
		stubs.Items = append(stubs.Items, &stub{whole: item})
		return nil
	})
}

func (s stubSource) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	asking, answer := handoff.Ask(ctx)
	upstream, err := s.next.WatchWithContext(asking, options)
	events := make(chan watch.Event)
	ctx, cancel := context.WithCancel(ctx)
	switch {
	case answer.Watch != nil: // It must run, even if only to end.
		if err == nil {
			upstream.Stop()
		}
		go relayPacked(ctx, answer.Watch, events)
	case err == nil:
		go relayWhole(ctx, upstream, events)
	default:
		cancel()
		return nil, err
	}
	return stubWatch{events, cancel}, nil
}

type stubWatch struct {
	events <-chan watch.Event
	cancel context.CancelFunc
}

func (w stubWatch) ResultChan() <-chan watch.Event { return w.events }

func (w stubWatch) Stop() { w.cancel() }

func relayPacked(ctx context.Context, run handoff.Watch, out chan<- watch.Event) {
	defer close(out)
	expired := run(ctx, func(events []store.Event) error {
		for _, event := range events {
			object := &stub{packed: event.Node}
			if event.Type == watch.Bookmark {
				object = &stub{whole: event.Object(true)}
			}
			if !send(ctx, out, watch.Event{Type: event.Type, Object: object}) {
				return ctx.Err()
			}
		}
		return nil
	})
	if expired != nil {
		send(ctx, out, watch.Event{Type: watch.Error, Object: &expired.ErrStatus})
	}
}

func relayWhole(ctx context.Context, upstream watch.Interface, out chan<- watch.Event) {
	defer close(out)
	context.AfterFunc(ctx, upstream.Stop)
	for event := range upstream.ResultChan() { // To its end, so that no goroutine is left sending.
		if event.Type != watch.Error {
			event.Object = &stub{whole: event.Object}
		}
		send(ctx, out, event)
	}
}

func send(ctx context.Context, out chan<- watch.Event, event watch.Event) bool {
	select {
	case out <- event:
		return true
	case <-ctx.Done():
		return false
	}
}
