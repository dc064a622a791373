package store

import (
	"google.golang.org/protobuf/proto"

	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/wire"
)

// nodesField is the number of the field that holds Nodes, in every message that
// has one.
const nodesField = 1

// batch collects Nodes for one message, up to a limit.
//
// Facts are stored encoded, so a batch copies them into the message as unknown
// fields. That is the same on the wire as filling in a Node, at the cost of a
// copy and not of a map for each Node and caller. The message's own getters do
// not see them.
type batch struct {
	maxNodes, maxBytes int

	nodes   int
	encoded []byte
	scratch []byte
}

func (b *batch) add(v *View, n node) {
	b.scratch = wire.AppendBytes(b.scratch[:0], wire.NodeName, []byte(n.name))
	for encoded := range v.shown(n) {
		b.scratch = append(b.scratch, encoded...)
	}
	b.encoded = wire.AppendBytes(b.encoded, nodesField, b.scratch)
	b.nodes++
}

func (b *batch) full() bool {
	return b.nodes >= b.maxNodes || len(b.encoded) >= b.maxBytes
}

func into[M proto.Message](msg M, b *batch) M {
	msg.ProtoReflect().SetUnknown(b.encoded)
	return msg
}
