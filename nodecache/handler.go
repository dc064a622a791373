package nodecache

import (
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	toolscache "k8s.io/client-go/tools/cache"
)

func (i *informer) AddEventHandler(next toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.SharedIndexInformer.AddEventHandler(handler{i, next})
}

func (i *informer) AddEventHandlerWithResyncPeriod(next toolscache.ResourceEventHandler, resync time.Duration) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.SharedIndexInformer.AddEventHandlerWithResyncPeriod(handler{i, next}, resync)
}

func (i *informer) AddEventHandlerWithOptions(next toolscache.ResourceEventHandler, options toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	return i.SharedIndexInformer.AddEventHandlerWithOptions(handler{i, next}, options)
}

// handler builds an event's objects as it is delivered, so that a backlog stays packed.
type handler struct {
	informer *informer
	next     toolscache.ResourceEventHandler
}

func (h handler) OnAdd(stored any, isInInitialList bool) {
	if object, ok := h.informer.objectOrLog(stored); ok {
		h.next.OnAdd(object, isInInitialList)
	}
}

func (h handler) OnUpdate(storedBefore, stored any) {
	object, ok := h.informer.objectOrLog(stored)
	if !ok {
		return
	}
	if before, ok := h.informer.objectOrLog(storedBefore); ok {
		h.next.OnUpdate(before, object)
	} else {
		h.next.OnAdd(object, false)
	}
}

func (h handler) OnDelete(stored any) {
	if object, ok := h.informer.objectOrLog(stored); ok {
		h.next.OnDelete(object)
	}
}

// objectOrLog skips an object that the transform rejects, as a stock informer does.
func (i *informer) objectOrLog(stored any) (any, bool) {
	object, err := i.object(stored)
	if err != nil {
		utilruntime.HandleError(err)
	}
	return object, err == nil
}
