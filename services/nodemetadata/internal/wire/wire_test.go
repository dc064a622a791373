package wire

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

func TestNodeNumbersAreTheSchemas(t *testing.T) {
	want := map[string]protowire.Number{
		"name": NodeName, "uid": NodeUID, "labels": NodeLabels, "annotations": NodeAnnotations, "provider_id": NodeProviderID,
		"taints": NodeTaints, "unschedulable": NodeUnschedulable, "create_time": NodeCreateTime, "delete_time": NodeDeleteTime,
		"allocatable": NodeAllocatable, "conditions": NodeConditions, "features": NodeFeatures, "declared_features": NodeDeclaredFeatures,
	}
	got := map[string]protowire.Number{}
	fields := (&nodemetadatav1.Node{}).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		got[fields.Get(i).TextName()] = fields.Get(i).Number()
		assert.Less(t, int(fields.Get(i).Number()), 16, "the store reads a tag as one byte")
	}
	assert.Equal(t, want, got)
}

func TestFind(t *testing.T) {
	msg := AppendBytes(AppendVarint(nil, 1, 300), 20, []byte("text"))
	var r Reader
	assert.EqualValues(t, 300, r.Find(msg, 1).Varint)
	assert.Equal(t, "text", string(r.Find(msg, 20).Bytes))
	assert.Zero(t, r.Find(msg, 2))
	assert.NoError(t, r.Err)
}

// Fields must accept every message that the protobuf library does, and lose no byte.
func FuzzFields(f *testing.F) {
	f.Add(AppendBytes(AppendVarint(nil, 1, 300), 20, []byte("text")))
	f.Add([]byte{0x0d, 1, 2, 3, 4, 0x0a, 0x7f})
	f.Fuzz(func(t *testing.T, msg []byte) {
		var r Reader
		var joined []byte
		for field := range r.Fields(msg) {
			joined = append(joined, field.Raw...)
		}
		assert.Equal(t, r.Err == nil, slices.Equal(msg, joined))
		if proto.Unmarshal(msg, &emptypb.Empty{}) == nil {
			assert.NoError(t, r.Err)
		}
	})
}
