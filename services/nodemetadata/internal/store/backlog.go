package store

const (
	// maxBacklog is how many changed Nodes, about 20 MB of names, all watchers together
	// may have yet to send. A thousand stuck ones would otherwise hold ten times that
	// once a large fleet is relabelled.
	maxBacklog = 500_000
	// backlogCheckEvery spares most changes a second pass over the watchers.
	backlogCheckEvery = 8
)

// OnOverflow allows the store to drop the watch, if watchers have too much to send and
// this one has most. The store then calls end, which must not block or use the store.
// A message that Next returns after that must not be sent.
func (w *Watcher) OnOverflow(end func()) {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.overflow = end
}

// limitBacklog is called by the writer, under the lock.
func (s *Store) limitBacklog() {
	if (s.counts.changed+s.counts.unchanged)%backlogCheckEvery != 0 {
		return
	}
	for total, furthest := s.backlog(); total > maxBacklog && furthest != nil; total, furthest = s.backlog() {
		furthest.overflow()
		furthest.pending = nil
		s.watchers.Delete(furthest)
		s.versionWatchers.Delete(furthest)
	}
}

func (s *Store) backlog() (total int, furthest *Watcher) {
	for w := range s.watchers {
		total += len(w.pending)
		if w.overflow != nil && (furthest == nil || len(w.pending) > len(furthest.pending)) {
			furthest = w
		}
	}
	return total, furthest
}
