package mirror

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nodewell-io/nodewell/nodecache/internal/follow"
	"github.com/nodewell-io/nodewell/nodecache/internal/store"
	"github.com/nodewell-io/nodewell/proto/nodemetadata/wire"
)

// maxViews bounds what a program that lists by many selectors costs: a store for each,
// and one of the watches that nodemetadata allows its account.
const maxViews = 32

// view is the Nodes of one label selector, and what keeps them current.
type view struct {
	selector string
	store    *store.Store
	follower *follow.Follower
	stop     context.CancelFunc

	// The lock of views guards these.
	readers int
	idle    *time.Timer
}

// views holds the view of each selector that is in use.
type views struct {
	running sync.WaitGroup

	mu         sync.Mutex
	bySelector map[string]*view
}

// acquire returns a selector's view, which it starts if need be. The caller must release it.
// It returns nil if the mirror has stopped serving, or has no room for another view.
func (m *Mirror) acquire(selector string) *view {
	m.views.mu.Lock()
	defer m.views.mu.Unlock()
	if m.serving.Err() != nil {
		return nil
	}
	v := m.views.bySelector[selector]
	if v == nil {
		if len(m.views.bySelector) >= maxViews {
			return nil
		}
		v = m.startView(selector)
	}
	v.readers++
	return v
}

func (m *Mirror) startView(selector string) *view {
	ctx, stop := context.WithCancel(m.serving)
	s := store.New(!m.shape.Has(wire.NodeAnnotations), m.options.ResumeWindow)
	v := &view{selector: selector, store: s, follower: follow.New(m.follow, selector, s), stop: stop}
	if m.views.bySelector == nil {
		m.views.bySelector = map[string]*view{}
	}
	m.views.bySelector[selector] = v
	m.views.running.Go(func() {
		v.follower.Run(ctx)
		m.views.mu.Lock()
		defer m.views.mu.Unlock()
		m.views.drop(v)
	})
	return v
}

// release keeps an unused view for the resume window, as its reader is likely to return.
func (m *Mirror) release(v *view) {
	m.views.mu.Lock()
	defer m.views.mu.Unlock()
	v.readers--
	if v.readers > 0 {
		return
	}
	if v.idle != nil {
		v.idle.Stop()
	}
	v.idle = time.AfterFunc(m.options.ResumeWindow, func() {
		m.views.mu.Lock()
		defer m.views.mu.Unlock()
		if v.readers == 0 {
			m.views.drop(v)
		}
	})
}

func (vs *views) drop(v *view) {
	v.stop()
	if vs.bySelector[v.selector] == v {
		delete(vs.bySelector, v.selector)
	}
}

func (vs *views) all() []*view {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	return slices.Collect(maps.Values(vs.bySelector))
}
