package client

import (
	"hash/maphash"

	"google.golang.org/protobuf/proto"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

// Change says that one Node is new, different or gone.
type Change struct {
	// Name is the Node's name.
	Name string
	// Node is its state under the watch's projection, and belongs to the handler.
	// It is nil when the Node was deleted or no longer matches.
	Node *nodemetadatav1.Node
	// Initial marks the Nodes reported before the first sync. A controller gives
	// them a low priority.
	Initial bool
}

// tracker remembers what a handler has been told, across streams.
type tracker struct {
	handle func(Change)
	nodes  map[string]sighting
	seed   maphash.Seed
	buffer []byte

	stream     uint32 // Counts streams.
	synced     bool   // This stream's snapshot is complete.
	everSynced bool
}

type sighting struct {
	digest uint64
	stream uint32
}

func newTracker(handle func(Change)) *tracker {
	return &tracker{handle: handle, nodes: map[string]sighting{}, seed: maphash.MakeSeed()}
}

func (t *tracker) restart() {
	t.stream++
	t.synced = false
}

func (t *tracker) apply(msg *nodemetadatav1.WatchNodesResponse) {
	for _, node := range msg.GetSnapshot().GetNodes() {
		t.update(node)
	}
	for _, node := range msg.GetChanges().GetUpdated() {
		t.update(node)
	}
	for _, removal := range msg.GetChanges().GetRemoved() {
		t.remove(removal.GetName())
	}
	if msg.GetSynced() != nil {
		t.synced, t.everSynced = true, true
		t.sweep()
	}
}

func (t *tracker) update(node *nodemetadatav1.Node) {
	name, digest := node.GetName(), t.digest(node)
	before, known := t.nodes[name]
	t.nodes[name] = sighting{digest: digest, stream: t.stream}
	if !known || before.digest != digest {
		t.handle(Change{Name: name, Node: node, Initial: !t.everSynced})
	}
}

// digest adds up the labels' hashes, since sorting and encoding a hundred of them
// costs more than receiving the Node did.
func (t *tracker) digest(node *nodemetadatav1.Node) (sum uint64) {
	labels := node.GetLabels()
	for key, value := range labels {
		sum += maphash.Comparable(t.seed, [2]string{key, value})
	}
	node.Labels = nil
	// Marshalling cannot fail for a message that has just been unmarshalled.
	t.buffer, _ = proto.MarshalOptions{Deterministic: true}.MarshalAppend(t.buffer[:0], node)
	node.Labels = labels
	return sum + maphash.Bytes(t.seed, t.buffer)
}

func (t *tracker) remove(name string) {
	delete(t.nodes, name)
	t.handle(Change{Name: name})
}

func (t *tracker) sweep() {
	for name, last := range t.nodes {
		if last.stream != t.stream {
			t.remove(name)
		}
	}
}
