package wire

import (
	"maps"
	"slices"
	"testing"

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
		"resource_version": NodeResourceVersion, "capacity": NodeCapacity, "system": NodeSystem, "kubelet_port": NodeKubeletPort,
		"finalizers": NodeFinalizers, "condition_reasons": NodeConditionReasons, "condition_times": NodeConditionTimes,
		"addresses": NodeAddresses, "pod_cidrs": NodePodCIDRs, "machine": NodeMachine, "owners": NodeOwners,
	}
	got := map[string]protowire.Number{}
	fields := (&nodemetadatav1.Node{}).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		got[fields.Get(i).TextName()] = fields.Get(i).Number()
	}
	if !maps.Equal(want, got) {
		t.Errorf("the schema has %v, and the constants %v", got, want)
	}
}

func TestFind(t *testing.T) {
	msg := AppendBytes(AppendVarint(nil, 1, 300), 20, []byte("text"))
	var r Reader
	if number, text := r.Find(msg, 1).Varint, r.Find(msg, 20).Bytes; number != 300 || string(text) != "text" {
		t.Errorf("found %d and %q", number, text)
	}
	if absent := r.Find(msg, 2); absent.Raw != nil || r.Err != nil {
		t.Errorf("found %v, with the error %v", absent, r.Err)
	}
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
		if (r.Err == nil) != slices.Equal(msg, joined) {
			t.Errorf("read %x, with the error %v", joined, r.Err)
		}
		if r.Err != nil && proto.Unmarshal(msg, &emptypb.Empty{}) == nil {
			t.Errorf("refused a valid message: %v", r.Err)
		}
	})
}
