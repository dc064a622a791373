package store

import (
	"encoding/binary"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/wire"
)

// A record is one Node, less its name, in a single allocation:
//
//	size of the next part | its own fields, encoded | the gaps between its sorted factIDs
//
// Its own fields are those that no other Node shares. The empty record stands for
// no Node. A record means nothing without its factTable, or after it is dropped.
type record string

// pack turns an encoded Node into a record that holds a reference to each fact.
func (t *factTable) pack(node []byte) record {
	own, ids := t.scratchBytes[:0], t.scratchIDs[:0]
	for number, piece := range pieces(node) {
		switch number {
		case wire.NodeName:
		case wire.NodeUID, wire.NodeProviderID, wire.NodeCreateTime, wire.NodeDeleteTime:
			own = append(own, piece...)
		default:
			ids = append(ids, t.acquire(piece))
		}
	}
	slices.Sort(ids)

	packed := protowire.AppendBytes(own, own) // Built behind own, to share its buffer.
	var previous factID
	for _, id := range ids {
		packed = binary.AppendUvarint(packed, uint64(id-previous))
		previous = id
	}
	t.scratchBytes, t.scratchIDs = packed, ids
	return record(packed[len(own):])
}

// drop gives up a record's references.
func (t *factTable) drop(r record) {
	for id := range r.ids() {
		t.release(id)
	}
}

// pieces yields a Node's fields. A list stays in one piece, as its order matters.
func pieces(node []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for len(node) > 0 {
			number, _, size := protowire.ConsumeField(node)
			isList := number == wire.NodeTaints || number == wire.NodeDeclaredFeatures
			for isList && size < len(node) && node[size] == node[0] {
				_, _, next := protowire.ConsumeField(node[size:])
				size += next
			}
			if !yield(number, node[:size]) {
				return
			}
			node = node[size:]
		}
	}
}

func (r record) split() (own, gaps string) {
	size, n := binary.Uvarint([]byte(r))
	end := n + int(size)
	return string(r[n:end]), string(r[end:])
}

func (r record) ownFields() iter.Seq2[protowire.Number, string] {
	return func(yield func(protowire.Number, string) bool) {
		for own, _ := r.split(); own != ""; {
			number, _, size := protowire.ConsumeField([]byte(own))
			if !yield(number, own[:size]) {
				return
			}
			own = own[size:]
		}
	}
}

func (r record) ids() iter.Seq[factID] {
	return func(yield func(factID) bool) {
		var id factID
		for _, gaps := r.split(); gaps != ""; {
			gap, n := binary.Uvarint([]byte(gaps))
			id += factID(gap)
			if !yield(id) {
				return
			}
			gaps = gaps[n:]
		}
	}
}

// node is a record with what it takes to read it. It implements labels.Labels.
type node struct {
	name   string
	record record
	table  *factTable
}

func (n node) exists() bool { return n.record != "" }

func (n node) Lookup(key string) (string, bool) {
	for id := range n.record.ids() {
		if f := &n.table.facts[id]; f.labelKey() == key {
			return f.labelValue(), true
		}
	}
	return "", false
}

func (n node) Has(key string) bool {
	_, found := n.Lookup(key)
	return found
}

func (n node) Get(key string) string {
	value, _ := n.Lookup(key)
	return value
}

// change is a Node going from one record to another.
type change struct {
	before, after node
	// facts are those in only one of the two. If sweeping is set, more differs.
	facts    []*fact
	sweeping bool
}

func newChange(before, after node) change {
	ownBefore, _ := before.record.split()
	ownAfter, _ := after.record.split()
	c := change{before: before, after: after}
	if c.sweeping = !before.exists() || !after.exists() || ownBefore != ownAfter; c.sweeping {
		return c
	}
	a, b := slices.Collect(before.record.ids()), slices.Collect(after.record.ids())
	for _, id := range slices.Concat(a, b) {
		_, inA := slices.BinarySearch(a, id)
		_, inB := slices.BinarySearch(b, id)
		if inA != inB {
			c.facts = append(c.facts, &after.table.facts[id])
		}
	}
	return c
}
