package store

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/wire"
)

// A fact is a piece of an encoded Node that stands alone: one label, one
// condition, the list of taints. Protobuf messages merge when joined, so any
// facts in any order make a valid Node.
type fact struct {
	encoded string
	refs    uint32
	// A label's key is encoded[keyStart:keyStart+keySize], and its value is the
	// last valueSize bytes. Kubernetes allows 317 and 63 bytes.
	keySize   uint16
	keyStart  uint8
	valueSize uint8
}

type factID uint32

// field relies on Node's field numbers being under 16, where a tag is one byte.
func (f *fact) field() protowire.Number { return protowire.Number(f.encoded[0] >> 3) }

func (f *fact) labelKey() string { return f.encoded[f.keyStart:][:f.keySize] }

func (f *fact) labelValue() string { return f.encoded[len(f.encoded)-int(f.valueSize):] }

func newFact(encoded []byte) fact {
	f := fact{encoded: string(encoded)}
	if f.field() == wire.NodeLabels {
		var r wire.Reader
		entry := r.Find(encoded, wire.NodeLabels).Bytes
		key, value := r.Find(entry, wire.MapKey), r.Find(entry, wire.MapValue)
		f.keyStart = uint8(len(encoded) - len(value.Raw) - len(key.Bytes))
		f.keySize, f.valueSize = uint16(len(key.Bytes)), uint8(len(value.Bytes))
	}
	return f
}

// factTable holds each distinct fact once, for as long as a Node has it.
//
// The standard library's unique package would spare the counting, but its handle
// is 8 bytes, or a kilobyte for a GPU Node. A sorted factID packs into about one.
type factTable struct {
	facts []fact
	ids   map[string]factID
	free  []factID

	scratchIDs   []factID
	scratchBytes []byte
}

func newFactTable() *factTable {
	return &factTable{ids: map[string]factID{}}
}

func (t *factTable) acquire(encoded []byte) factID {
	id, known := t.ids[string(encoded)]
	if !known {
		id = t.vacantID()
		t.facts[id] = newFact(encoded)
		t.ids[t.facts[id].encoded] = id
	}
	t.facts[id].refs++
	return id
}

func (t *factTable) vacantID() factID {
	if last := len(t.free) - 1; last >= 0 {
		id := t.free[last]
		t.free = t.free[:last]
		return id
	}
	t.facts = append(t.facts, fact{})
	return factID(len(t.facts) - 1)
}

func (t *factTable) release(id factID) {
	f := &t.facts[id]
	if f.refs--; f.refs == 0 {
		delete(t.ids, f.encoded)
		*f = fact{}
		t.free = append(t.free, id)
	}
}
