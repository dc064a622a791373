package mirror

import (
	"fmt"

	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodewell-io/nodewell/nodecache/internal/store"
	"github.com/nodewell-io/nodewell/proto/nodemetadata/record"
	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

// PartialCopy is the metadata.generateName of every Node from a mirror. It is not a
// valid name, so the API server refuses to store such a Node, whoever sends it. When a
// shape has only some annotations, it is also a key among those of a Node that has any.
const PartialCopy = store.PartialCopy

// ToNode converts a Node of the gRPC API as a mirror would, and marks it as a [PartialCopy].
func ToNode(node *nodemetadatav1.Node) (*corev1.Node, error) {
	encoded, err := proto.Marshal(node)
	if err != nil {
		return nil, fmt.Errorf("converting Node %s: %w", node.GetName(), err)
	}
	packed, err := new(record.Table).Pack(encoded)
	if err != nil {
		return nil, fmt.Errorf("converting Node %s: %w", node.GetName(), err)
	}
	converted := &corev1.Node{}
	(&store.Node{Name: node.GetName(), Record: packed}).Into(converted)
	converted.ResourceVersion = node.GetResourceVersion()
	return converted, nil
}
