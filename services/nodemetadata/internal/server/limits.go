package server

import (
	"context"
	"sync"
	"time"
)

const (
	concurrentSnapshots = 4
	// A client loses its turn when one message takes slowSend, and goes on without.
	slowSend = 100 * time.Millisecond
	// maxTurnWait is well inside the silence that clients take for a dead connection.
	maxTurnWait = 10 * time.Second
)

// turns spaces out snapshots. Each fills its stream's buffers, so the clients of a
// lost replica, arriving together, would take several times the cache's memory,
// and all be served no sooner.
type turns chan struct{}

// take waits for a turn, though not for ever. release may be called more than once.
func (t turns) take(ctx context.Context) (release func()) {
	select {
	case t <- struct{}{}:
		return sync.OnceFunc(func() { <-t })
	case <-time.After(maxTurnWait):
	case <-ctx.Done():
	}
	return func() {}
}

// watchQuota counts each caller's open watches.
type watchQuota struct {
	limit int

	mu   sync.Mutex
	open map[string]int
}

func (q *watchQuota) acquire(caller string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open[caller] >= q.limit {
		return false
	}
	q.open[caller]++
	return true
}

func (q *watchQuota) release(caller string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open[caller]--; q.open[caller] == 0 {
		delete(q.open, caller)
	}
}
