package follow

import (
	"errors"
	"reflect"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/watch"
)

// reconnectTime lets a watch that ends in the ordinary way be renewed unnoticed.
const reconnectTime = 2 * time.Second

var (
	errSyncing = errors.New("still reading from the API server")
	errCutOff  = errors.New("no watch on the API server")
)

// Health says whether a watch is current. The zero value has not started.
type Health struct {
	synced atomic.Bool
	err    atomic.Pointer[error]
	// endedAt is nil while a watch is open.
	endedAt atomic.Pointer[time.Time]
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
	if at := h.endedAt.Load(); at != nil && time.Since(*at) > reconnectTime {
		return errCutOff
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

// track records the result of a request for a watch, and later the watch's end.
func (h *Health) track(events watch.Interface, err error, listsFirst bool) (watch.Interface, error) {
	switch {
	case err != nil:
		h.Set(err)
		return nil, err
	case reflect.TypeOf(events) == reflect.TypeOf(watch.NewEmptyWatch()):
		h.Set(errCutOff) // This is how client-go reports a timeout or a reset.
		return events, nil
	case listsFirst:
		h.Set(errSyncing)
	default:
		h.Set(nil)
	}
	h.endedAt.Store(nil)
	return tracked{events, h}, nil
}

type tracked struct {
	watch.Interface

	health *Health
}

func (t tracked) Stop() {
	t.health.endedAt.Store(new(time.Now()))
	t.Interface.Stop()
}
