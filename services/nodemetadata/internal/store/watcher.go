package store

import (
	"sync"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

// maxMessageBytes keeps a message, with the Node that fills it, to about 16 KiB, which
// is what a client that does not read makes the server hold.
const maxMessageBytes = 13 << 10

type phase int

const (
	sendingSnapshot phase = iota
	sendingSynced
	sendingChanges
)

// Watcher produces the messages of one watch, for one goroutine.
//
// It has no queue, which would have to grow without bound or overflow when a
// whole fleet is relabelled. It notes the names of the Nodes that differ from
// what its client was told, and reads them when the client is ready. The writer
// never waits for it, and however long it is stuck it holds at most a name for
// each Node that its client knows or should know.
type Watcher struct {
	store *Store
	view  *View
	ready chan struct{}
	// since is the view's, or zero if the store had not reached that.
	since uint64
	// room is reused by each part of the snapshot. When many clients arrive together,
	// their parts would otherwise be garbage enough to set the process's peak.
	room *batch

	// The store's lock guards the rest. The read lock is enough for the watcher's
	// own goroutine, since only the writer touches them otherwise.
	phase     phase
	cursor    string            // The snapshot has passed this name.
	pending   map[string]digest // What the client was last told of each.
	covered   progress          // The store's, when nothing was last pending.
	toldStale bool
	overflow  func()
}

// Watch starts a watch, which the caller must Close.
func (s *Store) Watch(v *View) (*Watcher, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.progress.synced() {
		return nil, ErrNotSynced
	}
	w := &Watcher{store: s, view: v, ready: make(chan struct{}, 1), covered: s.progress}
	if v.Since <= parseVersion(s.progress.resourceVersion) {
		w.since = v.Since
	}
	s.watchers.Insert(w)
	if v.EveryVersion {
		s.versionWatchers.Insert(w)
	}
	return w, nil
}

// Close ends the watch.
func (w *Watcher) Close() {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	w.store.watchers.Delete(w)
	w.store.versionWatchers.Delete(w)
}

// Ready signals that Next, having returned nil, may have something again.
func (w *Watcher) Ready() <-chan struct{} { return w.ready }

// rooms holds the buffers of watchers that are waiting.
var rooms = sync.Pool{New: func() any { return new(batch) }}

// Pause lends the last message's buffer to other watchers, before a wait.
func (w *Watcher) Pause() {
	if w.room != nil {
		rooms.Put(w.room)
		w.room = nil
	}
}

// Next returns the next message, or nil if there is none to send. With heartbeat
// set there always is one. A message is valid until the next call.
func (w *Watcher) Next(heartbeat bool) *nodemetadatav1.WatchNodesResponse {
	for {
		if msg, scanning := w.step(heartbeat); msg != nil || !scanning {
			return msg
		}
	}
}

func (w *Watcher) step(heartbeat bool) (msg *nodemetadatav1.WatchNodesResponse, scanning bool) {
	w.store.mu.RLock()
	defer w.store.mu.RUnlock()
	msg = &nodemetadatav1.WatchNodesResponse{}
	switch {
	case w.phase == sendingSnapshot:
		snapshot := w.snapshot()
		if snapshot == nil {
			return nil, true
		}
		msg.Event = &nodemetadatav1.WatchNodesResponse_Snapshot{Snapshot: snapshot}
	case w.phase == sendingSynced:
		w.phase = sendingChanges
		msg.Event = &nodemetadatav1.WatchNodesResponse_Synced{Synced: &nodemetadatav1.Synced{}}
	case len(w.pending) > 0:
		msg.Event = &nodemetadatav1.WatchNodesResponse_Changes{Changes: w.changes()}
	}
	msg.Freshness = w.freshness()
	if msg.Event == nil {
		if !heartbeat && msg.GetFreshness().GetStale() == w.toldStale {
			return nil, false
		}
		msg.Event = &nodemetadatav1.WatchNodesResponse_Heartbeat{Heartbeat: &nodemetadatav1.Heartbeat{}}
	}
	w.toldStale = msg.GetFreshness().GetStale()
	return msg, false
}

// snapshot returns the next part of the snapshot, or nil if no Node in it matched.
func (w *Watcher) snapshot() *nodemetadatav1.Snapshot {
	if w.room == nil {
		w.room = rooms.Get().(*batch)
	}
	b := batch{maxNodes: nodesPerLock, maxBytes: maxMessageBytes, since: w.since, encoded: w.room.encoded[:0], scratch: w.room.scratch}
	var more bool
	w.cursor, more = w.store.scan(w.view, w.cursor, &b)
	*w.room = b
	if !more {
		w.phase = sendingSynced
	}
	if b.nodes == 0 {
		return nil
	}
	return into(&nodemetadatav1.Snapshot{UnchangedChecksum: b.checksum}, &b)
}

func (w *Watcher) changes() *nodemetadatav1.Changes {
	b := batch{maxNodes: nodesPerLock, maxBytes: maxMessageBytes}
	changes := &nodemetadatav1.Changes{}
	for name := range w.pending { // In random order, so a busy Node starves no other.
		if b.full() || len(changes.GetRemoved()) == nodesPerLock {
			break
		}
		if n := w.store.node(name); w.view.matches(n) {
			b.add(w.view, n)
		} else {
			changes.Removed = append(changes.Removed, &nodemetadatav1.Removal{Name: name, StillExists: n.exists()})
		}
		delete(w.pending, name)
	}
	return into(changes, &b)
}

func (w *Watcher) freshness() *nodemetadatav1.Freshness {
	if len(w.pending) == 0 {
		w.covered = w.store.progress
		w.pending = nil // A map keeps the size of its largest burst.
	}
	w.covered.current = w.covered.current && w.store.progress.current
	return w.covered.freshness()
}

// note is called by the writer, under the lock.
func (w *Watcher) note(c change) {
	name := c.after.name
	if snapshotWillReach := w.phase == sendingSnapshot && name > w.cursor; snapshotWillReach || !w.view.mayNotice(c) {
		return
	}
	told, pending := w.pending[name]
	if !pending {
		told = w.view.digest(c.before)
	}
	if w.view.digest(c.after) == told {
		delete(w.pending, name)
		return
	}
	if w.pending == nil {
		w.pending = map[string]digest{}
	}
	w.pending[name] = told
	w.wake()
}

func (w *Watcher) wake() {
	select {
	case w.ready <- struct{}{}:
	default:
	}
}
