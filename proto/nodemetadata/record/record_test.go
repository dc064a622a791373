package record

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
	"github.com/nodewell-io/nodewell/proto/nodemetadata/wire"
)

func encode(t testing.TB, node *v1.Node) []byte {
	t.Helper()
	encoded, err := proto.Marshal(node)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func pack(t *testing.T, table *Table, node *v1.Node) *Record {
	t.Helper()
	r, err := table.Pack(encode(t, node))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func stamp(at time.Time) *timestamppb.Timestamp {
	if at.IsZero() {
		return nil
	}
	return timestamppb.New(at)
}

// build reads a record through the methods of its facts, as a mirror does.
func build(r *Record) *v1.Node {
	n := &v1.Node{
		Labels: map[string]string{}, Annotations: map[string]string{}, Allocatable: map[string]string{}, Capacity: map[string]string{},
		Conditions: map[string]string{}, ConditionReasons: map[string]string{}, ConditionTimes: map[string]*timestamppb.Timestamp{},
	}
	for f := range r.Facts() {
		switch f.Field() {
		case wire.NodeUID:
			n.Uid = f.Value()
		case wire.NodeLabels:
			n.Labels[f.Key()] = f.Value()
		case wire.NodeAnnotations:
			n.Annotations[f.Key()] = f.Value()
		case wire.NodeAllocatable:
			n.Allocatable[f.Key()] = f.Value()
		case wire.NodeCapacity:
			n.Capacity[f.Key()] = f.Value()
		case wire.NodeConditions:
			n.Conditions[f.Key()] = f.Value()
		case wire.NodeConditionReasons:
			n.ConditionReasons[f.Key()] = f.Value()
		case wire.NodeConditionTimes:
			n.ConditionTimes[f.Key()] = stamp(f.Time())
		case wire.NodeProviderID:
			n.ProviderId = f.Value()
		case wire.NodeUnschedulable:
			n.Unschedulable = f.Bool()
		case wire.NodeFeatures:
			n.Features = &v1.Features{SupplementalGroupsPolicy: f.Bool()}
		case wire.NodeCreateTime:
			n.CreateTime = stamp(f.Time())
		case wire.NodeDeleteTime:
			n.DeleteTime = stamp(f.Time())
		case wire.NodeKubeletPort:
			n.KubeletPort = f.Int()
		case wire.NodeDeclaredFeatures:
			n.DeclaredFeatures = slices.Collect(f.Strings())
		case wire.NodeFinalizers:
			n.Finalizers = slices.Collect(f.Strings())
		case wire.NodePodCIDRs:
			n.PodCidrs = slices.Collect(f.Strings())
		case wire.NodeTaints:
			for t := range f.Taints() {
				n.Taints = append(n.Taints, &v1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect, TimeAdded: stamp(t.TimeAdded)})
			}
		case wire.NodeAddresses:
			for a := range f.Addresses() {
				n.Addresses = append(n.Addresses, &v1.Address{Type: a.Type, Address: a.Address})
			}
		case wire.NodeOwners:
			for o := range f.Owners() {
				n.Owners = append(n.Owners, &v1.Owner{
					ApiVersion: o.APIVersion, Kind: o.Kind, Name: o.Name, Uid: o.UID, Controller: o.Controller, BlockOwnerDeletion: o.BlockOwnerDeletion,
				})
			}
		case wire.NodeSystem:
			s := f.System()
			n.System = &v1.System{
				KernelVersion: s.KernelVersion, OsImage: s.OSImage, ContainerRuntimeVersion: s.ContainerRuntimeVersion, KubeletVersion: s.KubeletVersion,
				KubeProxyVersion: s.KubeProxyVersion, OperatingSystem: s.OperatingSystem, Architecture: s.Architecture,
			}
		case wire.NodeMachine:
			m := f.Machine()
			n.Machine = &v1.Machine{MachineId: m.MachineID, SystemUuid: m.SystemUUID, BootId: m.BootID}
		}
	}
	return n
}

// everything has each field that a record holds, with lists out of sorted order.
func everything() *v1.Node {
	at := func(seconds int64) *timestamppb.Timestamp { return &timestamppb.Timestamp{Seconds: seconds} }
	return &v1.Node{
		Uid: "uid", ProviderId: "provider", Unschedulable: true, CreateTime: at(0), DeleteTime: at(-5), KubeletPort: 10250,
		Labels:      map[string]string{hostnameLabel: "host", "empty": "", "zone": "z"},
		Annotations: map[string]string{strings.Repeat("k", 317): strings.Repeat("v", 1<<17), "zone": "annotation"},
		Allocatable: map[string]string{"cpu": "1"}, Capacity: map[string]string{"cpu": "2"},
		Conditions:       map[string]string{"Ready": "True", strings.Repeat("Long", 1<<15): "False", "": "Unknown"},
		ConditionReasons: map[string]string{"Ready": "KubeletReady"},
		ConditionTimes:   map[string]*timestamppb.Timestamp{"Ready": at(7), "Other": at(8)},
		Taints:           []*v1.Taint{{Key: "z", Effect: "NoSchedule"}, {Key: "a", Value: "v", Effect: "NoExecute", TimeAdded: at(9)}},
		Features:         &v1.Features{SupplementalGroupsPolicy: true},
		DeclaredFeatures: []string{"Z", "A"}, Finalizers: []string{"z", "m", "a"}, PodCidrs: []string{"fd00::/64", "10.0.0.0/24"},
		Addresses: []*v1.Address{{Type: "InternalIP", Address: "10.0.0.2"}, {Type: "Hostname", Address: "host"}},
		Owners: []*v1.Owner{
			{ApiVersion: "v1", Kind: "K", Name: "z", Uid: "1", Controller: proto.Bool(true)}, {Name: "a", BlockOwnerDeletion: proto.Bool(false)},
		},
		System: &v1.System{
			KernelVersion: "1", OsImage: "2", ContainerRuntimeVersion: "3", KubeletVersion: "4", KubeProxyVersion: "5", OperatingSystem: "6", Architecture: "7",
		},
		Machine: &v1.Machine{MachineId: "1", SystemUuid: "2", BootId: "3"},
	}
}

func TestARecordGivesBackEveryField(t *testing.T) {
	node := everything()
	node.Name, node.ResourceVersion = "name", "5"
	all := node.ProtoReflect().Descriptor().Fields()
	for i := range all.Len() {
		if f := all.Get(i); !node.ProtoReflect().Has(f) || !AllFields.Has(f.Number()) || mapFields.Has(f.Number()) != f.IsMap() || listFields.Has(f.Number()) != f.IsList() {
			t.Errorf("%s is missing from this test, AllFields, mapFields or listFields", f.Name())
		}
	}
	r := pack(t, &Table{}, node)
	decoded := &v1.Node{}
	if err := proto.Unmarshal(r.AppendEncoded(nil), decoded); err != nil || !proto.Equal(everything(), decoded) {
		t.Errorf("it encodes as %.2000s, with the error %v", decoded, err)
	}
	if got := build(r); !proto.Equal(everything(), got) {
		t.Errorf("it reads as %.2000s", got)
	}
	if r.UID() != "uid" || r.Get("zone") != "z" || r.Get(hostnameLabel) != "host" || !r.Has("empty") || r.Has("cpu") || r.Has("") {
		t.Error("the UID or a label is wrong")
	}
}

func TestReadingAllocatesNothing(t *testing.T) {
	r, size := pack(t, &Table{}, everything()), 0
	if allocations := testing.AllocsPerRun(10, func() {
		for f := range r.Facts() {
			size += len(f.Key()) + len(f.Value())
		}
		size += len(r.Get("zone")) + len(r.Get(hostnameLabel)) + len(r.UID())
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func randomNode(random *rand.Rand) *v1.Node {
	node := &v1.Node{Uid: fmt.Sprint(random.IntN(2)), Labels: map[string]string{}}
	for _, key := range []string{"a", "b", hostnameLabel} {
		if value := random.IntN(4); value > 0 {
			node.Labels[key] = fmt.Sprint(value)
		}
	}
	return node
}

// Values recur, so IDs are freed and given to other facts while old records are read.
func TestRecordsOutliveTheirFactsInTheTable(t *testing.T) {
	random, table := rand.New(rand.NewPCG(1, 2)), &Table{}
	var readers sync.WaitGroup
	defer readers.Wait()
	var records []*Record
	var nodes []*v1.Node
	for i := range 2000 {
		node := randomNode(random)
		records, nodes = append(records, pack(t, table, node)), append(nodes, node)
		if i < 2 {
			continue
		}
		records[i-2].Release()
		records[i-2].Release()
		held := map[string]bool{}
		for _, n := range nodes[i-1:] {
			for key, value := range n.GetLabels() {
				held[key+value] = key != hostnameLabel
			}
		}
		maps.DeleteFunc(held, func(_ string, shared bool) bool { return !shared })
		if table.Len() != len(held) || len(table.facts) > 6 {
			t.Fatalf("the table holds %d facts in %d places, and its records have %v", table.Len(), len(table.facts), held)
		}
		j := max(0, i-random.IntN(6))
		latest, r, want := records[i], records[j], nodes[j]
		readers.Go(func() {
			if got := build(r); !proto.Equal(want, got) || r.Get("a") != want.GetLabels()["a"] {
				t.Errorf("%v reads as %v", want, got)
			}
			if equal := proto.Equal(node, want); r.Equal(latest) != equal || (len(latest.Diff(r)) == 0) != equal {
				t.Errorf("%v and %v differ in %v", node, want, latest.Diff(r))
			}
		})
	}
}

func TestDiffHasTheFactsOfOneSideOnly(t *testing.T) {
	a := pack(t, &Table{}, &v1.Node{Uid: "u", Labels: map[string]string{"same": "1", "changed": "1", "gone": "1", "also": "1"}})
	b := pack(t, &Table{}, &v1.Node{Uid: "u", Labels: map[string]string{"same": "1", "changed": "2", "new": "1", "also": "1"}})
	var got []string
	for _, f := range a.Diff(b) {
		got = append(got, f.Key()+f.Value())
	}
	slices.Sort(got)
	if !slices.Equal(got, []string{"changed1", "changed2", "gone1", "new1"}) {
		t.Errorf("got %q", got)
	}
}

func TestChecksum(t *testing.T) {
	sum := func(everyVersion bool, nodes ...*v1.Node) (sum uint64) {
		for _, node := range nodes {
			sum += Checksum(encode(t, node), everyVersion)
		}
		return sum
	}
	labelled := func(uid, a, b string) *v1.Node { return &v1.Node{Uid: uid, Labels: map[string]string{"a": a, "b": b}} }
	// Worked out from the .proto file's description. Clients depend on it.
	if got := sum(false, &v1.Node{Name: "n", Uid: "u", ResourceVersion: "1", Finalizers: []string{"x", "y"}}); got != 0x81e02f729601d70f {
		t.Errorf("got %#x", got)
	}
	if Checksum(pack(t, &Table{}, everything()).AppendEncoded(nil), false) != sum(false, everything()) {
		t.Error("the order of fields matters")
	}
	if sum(true, &v1.Node{ResourceVersion: "1"}) == sum(true, &v1.Node{ResourceVersion: "2"}) {
		t.Error("the version does not count with every_version")
	}
	if sum(false, labelled("u", "1", "2")) == sum(false, labelled("u", "2", "1")) {
		t.Error("two labels can swap values")
	}
	if sum(false, labelled("u", "1", ""), labelled("v", "2", "")) == sum(false, labelled("u", "2", ""), labelled("v", "1", "")) {
		t.Error("two Nodes can swap labels")
	}
}

func TestAnnotationSet(t *testing.T) {
	set := Annotations("example.com/Rack", "karpenter.sh/*", "plain").WithNodewell()
	for key, want := range map[string]bool{
		"example.com/Rack": true, "example.com/rack": false, "karpenter.sh/hash": true, "x.karpenter.sh/hash": false, "plain": true,
		"nodewell.io/a": true, "labeler.nodewell.io/a": true, "notnodewell.io/a": false, "nodewell.io": false,
		"karpenter.sh/*": true, "nodewell.io/*": true, "example.com/*": false, "*": false,
	} {
		if set.Has(key) != want || set.HasBytes([]byte(key)) != want || !Annotations("*").Has(key) || Annotations().Has(key) {
			t.Errorf("wrong for %q", key)
		}
	}
}

// Pack either refuses its input and keeps nothing, or gives a record that can be read.
func FuzzPack(f *testing.F) {
	small := everything()
	small.Annotations, small.Conditions = nil, nil
	encoded := encode(f, small)
	for size := range len(encoded) + 1 {
		f.Add(encoded[:size])
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var table Table
		r, err := table.Pack(encoded)
		if err == nil {
			build(r)
		}
		r.Release()
		if table.Len() != 0 {
			t.Errorf("%d facts are left, after the error %v", table.Len(), err)
		}
	})
}
