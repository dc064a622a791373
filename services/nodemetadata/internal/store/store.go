// Package store holds the stripped Nodes, and answers reads and watches of them.
package store

import (
	"errors"
	"sync"
	"time"

	"github.com/tidwall/btree"
	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/apimachinery/pkg/util/sets"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

// maxAge is how long the API server may be silent before the data counts as stale.
const maxAge = 150 * time.Second

// ErrNotSynced is what every read returns before the first list is complete.
var ErrNotSynced = errors.New("the cache has not finished its first list of Nodes")

// Store is the cache. One goroutine writes to it, and any number read.
//
// One lock guards everything, watchers' state included, and nobody holds it for
// more than a few hundred Nodes or while touching the network. Readers do not get
// immutable snapshots: each would pin its own generation of Nodes and facts for
// as long as the slowest client took to read it. They walk the live tree by name
// instead, a piece at a time.
type Store struct {
	mu sync.RWMutex
	// The tree leaves copies of its entries behind in the arrays that it splits. Held by
	// value, an old record would live on in those.
	nodes    btree.Map[string, *record]
	table    *factTable
	watchers sets.Set[*Watcher]
	progress progress
	synced   chan struct{}
	counts   struct{ changed, unchanged uint64 }
}

// progress is how far the data has followed the API server.
type progress struct {
	resourceVersion string
	confirmed       time.Time // Zero before the first sync.
	current         bool
}

func (p progress) synced() bool { return !p.confirmed.IsZero() }

func (p progress) freshness() *nodemetadatav1.Freshness {
	age := time.Since(p.confirmed)
	return &nodemetadatav1.Freshness{
		Stale:           !p.current || age > maxAge,
		Age:             durationpb.New(age.Truncate(time.Millisecond)),
		ResourceVersion: p.resourceVersion,
	}
}

// New returns an empty store that has not synced.
func New() *Store {
	return &Store{table: newFactTable(), watchers: sets.New[*Watcher](), synced: make(chan struct{})}
}

// Put stores an encoded nodemetadatav1.Node, and does not keep the slice. The
// resource version is the collection's as of this change, or empty during a list.
func (s *Store) Put(name string, encoded []byte, resourceVersion string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replace(name, s.table.pack(encoded))
	s.advance(resourceVersion)
}

// Delete removes a Node. The resource version is as for Put.
func (s *Store) Delete(name, resourceVersion string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replace(name, "")
	s.advance(resourceVersion)
}

// Retain deletes every Node that a complete list did not name.
func (s *Store) Retain(listed sets.Set[string]) {
	s.mu.RLock()
	names := s.nodes.Keys()
	s.mu.RUnlock()
	for _, name := range names {
		if !listed.Has(name) {
			s.Delete(name, "")
		}
	}
}

// MarkCurrent says that the store has caught up with the API server, at that
// resource version. The first call opens the store to readers.
func (s *Store) MarkCurrent(resourceVersion string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.progress.synced() {
		close(s.synced)
	}
	s.setCurrent(true)
	s.advance(resourceVersion)
}

// Synced is closed when the store opens to readers.
func (s *Store) Synced() <-chan struct{} { return s.synced }

// MarkStale says that the store may be missing changes.
func (s *Store) MarkStale() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setCurrent(false)
}

func (s *Store) setCurrent(current bool) {
	if s.progress.current != current {
		s.progress.current = current
		for w := range s.watchers {
			w.wake()
		}
	}
}

func (s *Store) advance(resourceVersion string) {
	if resourceVersion != "" {
		s.progress.resourceVersion, s.progress.confirmed = resourceVersion, time.Now()
	}
}

func (s *Store) replace(name string, r record) {
	before := s.node(name)
	defer s.table.drop(before.record) // Last, since watchers read its facts.
	if before.record == r {
		s.counts.unchanged++
		return
	}
	s.counts.changed++
	s.set(name, r)
	if len(s.watchers) > 0 {
		c := newChange(before, node{name, r, s.table})
		for w := range s.watchers {
			w.note(c)
		}
	}
}

func (s *Store) set(name string, r record) {
	if held, found := s.nodes.Get(name); !found {
		s.nodes.Set(name, new(r))
	} else if *held = r; r == "" {
		s.nodes.Delete(name)
	}
}

func (s *Store) node(name string) node {
	n := node{name: name, table: s.table}
	if held, found := s.nodes.Get(name); found {
		n.record = *held
	}
	return n
}
