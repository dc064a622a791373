package follow

import (
	"cmp"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
	"github.com/nodewell-io/nodewell/proto/nodemetadata/wire"
)

// Field numbers of WatchNodesResponse, and of the Nodes in both of those events.
const snapshotField, changesField, nodesField = 1, 3, 1

// message is a WatchNodesResponse whose Nodes are set apart, still encoded. Decoding
// them would build a map of labels for each, only to encode it again for packing.
type message struct {
	*nodemetadatav1.WatchNodesResponse

	nodes []encodedNode
}

type encodedNode struct {
	name, resourceVersion string
	encoded               []byte
}

func receive(stream grpc.ClientStream) (message, error) {
	var raw emptypb.Empty // It keeps every field, as unknown.
	if err := stream.RecvMsg(&raw); err != nil {
		return message{}, err
	}
	msg := message{WatchNodesResponse: &nodemetadatav1.WatchNodesResponse{}}
	var r wire.Reader
	var rest []byte
	for f := range r.Fields(raw.ProtoReflect().GetUnknown()) {
		if f.Number == snapshotField || f.Number == changesField {
			rest = wire.AppendBytes(rest, f.Number, msg.takeNodes(&r, f.Bytes))
		} else {
			rest = append(rest, f.Raw...)
		}
	}
	if err := cmp.Or(r.Err, proto.Unmarshal(rest, msg.WatchNodesResponse)); err != nil {
		return message{}, fmt.Errorf("decoding a message: %w", err)
	}
	return msg, nil
}

// takeNodes returns the event without its Nodes.
func (m *message) takeNodes(r *wire.Reader, event []byte) (rest []byte) {
	for f := range r.Fields(event) {
		if f.Number != nodesField {
			rest = append(rest, f.Raw...)
			continue
		}
		name, version := r.Find(f.Bytes, wire.NodeName), r.Find(f.Bytes, wire.NodeResourceVersion)
		m.nodes = append(m.nodes, encodedNode{name: string(name.Bytes), resourceVersion: string(version.Bytes), encoded: f.Bytes})
	}
	return rest
}
