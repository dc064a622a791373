package store

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/strip"
	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
	"github.com/nodewell-io/nodewell/proto/nodemetadata/wire"
	"github.com/nodewell-io/nodewell/tools/fleet"
)

func encode(t require.TestingT, msg proto.Message) []byte {
	encoded, err := proto.Marshal(msg)
	require.NoError(t, err)
	return encoded
}

// received returns a message as a client would see it.
func received[M proto.Message](t require.TestingT, msg M) M {
	encoded := encode(t, msg)
	require.NoError(t, proto.Unmarshal(encoded, msg))
	return msg
}

func synced(t require.TestingT, nodes ...*nodemetadatav1.Node) *Store {
	s := New()
	for _, n := range nodes {
		s.Put(n.GetName(), encode(t, n), "")
	}
	s.MarkCurrent("1")
	return s
}

func labelled(name string, pairs ...string) *nodemetadatav1.Node {
	n := &nodemetadatav1.Node{Name: name, Uid: "uid-" + name, Labels: map[string]string{}}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		n.Labels[key] = value
	}
	return n
}

func selecting(t require.TestingT, selector string) *View {
	terms, err := labels.ParseToRequirements(selector)
	require.NoError(t, err)
	return &View{Selector: terms}
}

// drained returns a watcher that has sent its snapshot.
func drained(t *testing.T, s *Store, v *View) *Watcher {
	t.Helper()
	w, err := s.Watch(v)
	require.NoError(t, err)
	for msg := w.Next(false); msg.GetSynced() == nil; msg = w.Next(false) {
		require.NotNil(t, msg.GetSnapshot())
	}
	return w
}

func TestNothingIsAnsweredBeforeTheFirstSync(t *testing.T) {
	s := New()
	s.Put("a", encode(t, labelled("a")), "")
	s.MarkStale()
	_, err := s.Get("a", &View{}, nil)
	require.ErrorIs(t, err, ErrNotSynced)
	_, _, err = s.List(&View{}, "", 1)
	require.ErrorIs(t, err, ErrNotSynced)
	_, err = s.Watch(&View{})
	require.ErrorIs(t, err, ErrNotSynced)
	require.ErrorIs(t, s.Ready(), ErrNotSynced)

	s.MarkCurrent("1")
	s.MarkStale()
	assert.NoError(t, s.Ready(), "a stale replica stays ready")
}

func TestGetMissesUnlessItHasEveryRequiredLabel(t *testing.T) {
	longest := strings.Repeat("k", 317) + "=" + strings.Repeat("v", 63)
	s := synced(t, labelled("a", "zone=z", "empty=", longest))
	for _, tc := range []struct {
		name     string
		required []string
		hit      bool
	}{
		{"a", nil, true},
		{"a", []string{"zone", "empty", longest[:317]}, true},
		{"a", []string{"zone", "rack"}, false},
		{"b", nil, false},
	} {
		resp, err := s.Get(tc.name, &View{}, tc.required)
		require.NoError(t, err)
		assert.Equal(t, tc.hit, resp != nil, "%s %v", tc.name, tc.required)
	}
	page, _, err := s.List(selecting(t, "rack!=r,zone=z,empty="), "", 1)
	require.NoError(t, err)
	assert.Len(t, received(t, page).GetNodes(), 1)
}

func TestProjectNamesMissingLabels(t *testing.T) {
	resp := received(t, Project("a", encode(t, labelled("a", "zone=z", "os=linux")), &View{LabelKeys: sets.New("zone")}, []string{"row", "zone", "rack", "row"}))
	assert.Equal(t, []string{"rack", "row"}, resp.GetMissingLabels())
	assert.Equal(t, map[string]string{"zone": "z"}, resp.GetNode().GetLabels())
}

func TestAlsoShowHidesNothing(t *testing.T) {
	node := labelled("a", "x=1", "y=2", "z=3")
	node.ProviderId = "p"
	for _, tc := range []struct {
		view     View
		labels   int
		provider bool
	}{
		{View{}, 3, true},
		{View{Fields: FieldSet(0).With(wire.NodeLabels)}, 3, false},
		{View{Fields: FieldSet(0).With(wire.NodeProviderID)}, 1, true},
		{View{LabelKeys: sets.New("y")}, 2, false},
	} {
		tc.view.AlsoShow([]string{"x"})
		got := received(t, Project("a", encode(t, node), &tc.view, nil)).GetNode()
		assert.Len(t, got.GetLabels(), tc.labels)
		assert.Equal(t, tc.provider, got.GetProviderId() != "")
	}
}

func TestLongSilenceIsStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := synced(t, labelled("a"))
		w := drained(t, s, &View{})
		time.Sleep(maxAge) // Fake time.
		assert.Nil(t, w.Next(false))
		time.Sleep(time.Second)
		freshness := w.Next(false).GetFreshness()
		assert.True(t, freshness.GetStale())
		assert.Equal(t, maxAge+time.Second, freshness.GetAge().AsDuration())
	})
}

func TestStuckWatcherHoldsAtMostTheFleet(t *testing.T) {
	const size = 100
	s := synced(t)
	put := func(i int) { s.Put(fmt.Sprint(i), encode(t, labelled(fmt.Sprint(i))), "2") }
	for i := range size {
		put(i)
	}
	w := drained(t, s, &View{})
	for i := range 50 * size {
		s.Delete(fmt.Sprint(i), "2")
		put(i + size)
	}
	assert.Len(t, w.pending, 2*size, "the Nodes that it knew, and those that exist")
	assert.NotNil(t, w.Next(false).GetChanges())
	assert.Nil(t, w.pending)
}

func TestAChangeDuringTheSnapshotIsSentOnce(t *testing.T) {
	large := func(name, version string) *nodemetadatav1.Node {
		return &nodemetadatav1.Node{Name: name, Uid: version, ProviderId: bulk}
	}
	s := synced(t, large("a", "1"), large("b", "1"), large("c", "1"))
	w, err := s.Watch(&View{})
	require.NoError(t, err)
	require.Len(t, received(t, w.Next(false)).GetSnapshot().GetNodes(), 2)
	for _, name := range []string{"a", "b", "c"} { // Behind the cursor, at it and ahead of it.
		s.Put(name, encode(t, large(name, "2")), "2")
	}
	var sent []string
	for msg := w.Next(false); msg != nil; msg = w.Next(false) {
		for _, n := range append(received(t, msg).GetSnapshot().GetNodes(), msg.GetChanges().GetUpdated()...) {
			sent = append(sent, n.GetName()+n.GetUid())
		}
	}
	assert.ElementsMatch(t, []string{"a2", "b2", "c2"}, sent)
}

func TestMessagesAndPagesAreBounded(t *testing.T) {
	const size, annotation = 600, 4 << 10
	s := synced(t)
	changes := drained(t, s, &View{})
	for i := range size {
		n := labelled(fmt.Sprint(i))
		n.Annotations = map[string]string{"nodewell.io/big": strings.Repeat("x", annotation)}
		s.Put(n.GetName(), encode(t, n), "2")
	}
	snapshot, err := s.Watch(&View{})
	require.NoError(t, err)
	for _, w := range []*Watcher{changes, snapshot} {
		nodes := 0
		for msg := w.Next(false); msg != nil; msg = w.Next(false) {
			assert.Less(t, proto.Size(msg), 32<<10)
			nodes += len(received(t, msg).GetSnapshot().GetNodes()) + len(msg.GetChanges().GetUpdated())
		}
		assert.Equal(t, size, nodes)
	}
	page, next, err := s.List(&View{}, "", size)
	require.NoError(t, err)
	assert.Less(t, proto.Size(page), maxPageBytes+2*annotation)
	assert.NotEmpty(t, next)
}

func TestSparseMatchesAreFoundBeyondOneLockHold(t *testing.T) {
	s := synced(t, labelled("z", "rare=yes"))
	for i := range 3 * nodesPerLock {
		s.Put(fmt.Sprint(i), encode(t, labelled(fmt.Sprint(i))), "2")
	}
	page, next, err := s.List(selecting(t, "rare"), "", 10)
	require.NoError(t, err)
	assert.Len(t, received(t, page).GetNodes(), 1)
	assert.Empty(t, next)

	w, err := s.Watch(selecting(t, "rare"))
	require.NoError(t, err)
	assert.Len(t, received(t, w.Next(false)).GetSnapshot().GetNodes(), 1)
}

func putFleet(t require.TestingT, s *Store, i int) { putNode(t, s, fleet.HalfGPU.Node(i)) }

func putNode(t require.TestingT, s *Store, whole *corev1.Node) {
	encoded, err := whole.Marshal()
	require.NoError(t, err)
	node, err := strip.New(strip.Allowlist{}).Strip(encoded)
	require.NoError(t, err)
	s.Put(node.Name, node.Encoded, "")
}

func liveHeap() int {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestReplacingTheFleetFreesWhatItHeld(t *testing.T) {
	const size = 1000
	putFleet(t, New(), 0) // Libraries fill their caches.
	empty, s := liveHeap(), New()
	for i := range size {
		putFleet(t, s, i)
	}
	full := liveHeap() - empty
	assert.Less(t, full/size, 800, "bytes for each Node")
	for i := range 3 * size {
		s.Delete(fleet.Name(i), "")
		putFleet(t, s, i+size)
	}
	assert.Less(t, liveHeap()-empty, full*5/4)
	s.Retain(nil)
	assert.Empty(t, s.table.ids)
}

func BenchmarkUnchangedPut(b *testing.B) {
	encoded, _ := fleet.HalfGPU.Node(1).Marshal()
	node, _ := strip.New(strip.Allowlist{}).Strip(encoded)
	s := New()
	for b.Loop() {
		s.Put(node.Name, node.Encoded, "1")
	}
}

func TestChangingEveryNodeFreesItsOldRecord(t *testing.T) {
	const size = 2000
	listed := make([]int, size)
	for i := range listed {
		listed[i] = i
	}
	slices.SortFunc(listed, func(a, b int) int { return strings.Compare(fleet.Name(a), fleet.Name(b)) }) // As the API server sends them.
	putFleet(t, New(), 0)
	empty, s := liveHeap(), New()
	for _, i := range listed {
		putFleet(t, s, i)
	}
	full := liveHeap() - empty
	for i := range size {
		node := fleet.HalfGPU.Node(i)
		node.Spec.Unschedulable = true
		putNode(t, s, node)
	}
	assert.Less(t, liveHeap()-empty, full*21/20)
	runtime.KeepAlive(s)
}
