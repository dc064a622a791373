package strip

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
	"github.com/nodewell-io/nodewell/tools/fleet"
)

func encode(t require.TestingT, node *corev1.Node) []byte {
	encoded, err := node.Marshal()
	require.NoError(t, err)
	return encoded
}

func decode(t require.TestingT, stripped Node) *nodemetadatav1.Node {
	var node nodemetadatav1.Node
	require.NoError(t, proto.Unmarshal(stripped.Encoded, &node))
	require.Empty(t, node.ProtoReflect().GetUnknown())
	return &node
}

// plainly does with Kubernetes' own types what Strip does with bytes.
func plainly(node *corev1.Node) *nodemetadatav1.Node {
	stamp := func(t *metav1.Time) *timestamppb.Timestamp {
		if t.IsZero() {
			return nil
		}
		return &timestamppb.Timestamp{Seconds: t.Unix()}
	}
	out := &nodemetadatav1.Node{
		Name: node.Name, Uid: string(node.UID), Labels: node.Labels,
		CreateTime: stamp(&node.CreationTimestamp), DeleteTime: stamp(node.DeletionTimestamp),
		ProviderId: node.Spec.ProviderID, Unschedulable: node.Spec.Unschedulable, DeclaredFeatures: node.Status.DeclaredFeatures,
		Annotations: map[string]string{}, Allocatable: map[string]string{}, Conditions: map[string]string{},
	}
	for key, value := range node.Annotations {
		if strings.HasPrefix(key, "nodewell.io/") {
			out.Annotations[key] = value
		}
	}
	for _, taint := range node.Spec.Taints {
		out.Taints = append(out.Taints, &nodemetadatav1.Taint{Key: taint.Key, Value: taint.Value, Effect: string(taint.Effect), TimeAdded: stamp(taint.TimeAdded)})
	}
	for name, quantity := range node.Status.Allocatable {
		out.Allocatable[string(name)] = quantity.String()
	}
	for _, condition := range node.Status.Conditions {
		if _, seen := out.GetConditions()[string(condition.Type)]; !seen {
			out.Conditions[string(condition.Type)] = string(condition.Status)
		}
	}
	if f := node.Status.Features; f != nil && f.SupplementalGroupsPolicy != nil && *f.SupplementalGroupsPolicy {
		out.Features = &nodemetadatav1.Features{SupplementalGroupsPolicy: true}
	}
	return out
}

func anyNode(t *rapid.T) *corev1.Node {
	word := rapid.StringN(1, 200, -1)
	when := rapid.Ptr(rapid.Map(rapid.Int64Range(0, 1<<33), func(s int64) metav1.Time { return metav1.Unix(s, 0) }), true)
	node := fleet.HalfGPU.Node(rapid.IntRange(0, 9).Draw(t, "index"))
	node.Name, node.UID = word.Draw(t, "name"), types.UID(rapid.String().Draw(t, "uid"))
	node.ResourceVersion = rapid.StringMatching(`\d+`).Draw(t, "version")
	node.DeletionTimestamp = when.Draw(t, "deleted")
	node.Labels[word.Draw(t, "key")] = rapid.String().Draw(t, "value")
	node.Annotations["nodewell.io/"+word.Draw(t, "annotation")] = rapid.String().Draw(t, "text")
	node.Spec.ProviderID, node.Spec.Unschedulable = rapid.String().Draw(t, "provider"), rapid.Bool().Draw(t, "cordoned")
	for range rapid.IntRange(0, 3).Draw(t, "taints") {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{
			Key: word.Draw(t, "taint"), Value: rapid.String().Draw(t, "value"), Effect: corev1.TaintEffectNoExecute, TimeAdded: when.Draw(t, "added"),
		})
	}
	node.Status.Allocatable["example.com/widget"] = *resource.NewMilliQuantity(rapid.Int64().Draw(t, "widgets"), resource.DecimalSI)
	node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
		Type: rapid.SampledFrom([]corev1.NodeConditionType{corev1.NodeReady, "Custom"}).Draw(t, "condition"), Status: corev1.ConditionUnknown,
	})
	node.Status.Features = &corev1.NodeFeatures{SupplementalGroupsPolicy: rapid.Ptr(rapid.Bool(), true).Draw(t, "feature")}
	node.Status.DeclaredFeatures = rapid.SliceOfN(word, 0, 3).Draw(t, "declared")
	return node
}

func TestStripAgreesWithKubernetesTypes(t *testing.T) {
	stripper := New(Allowlist{}) // Shared, so that anything left from the last Node shows.
	rapid.Check(t, func(t *rapid.T) {
		node := anyNode(t)
		stripped, err := stripper.Strip(encode(t, node))
		require.NoError(t, err)
		assert.Equal(t, node.Name, stripped.Name)
		assert.Equal(t, node.ResourceVersion, stripped.ResourceVersion)
		assert.Equal(t, prototext.Format(plainly(node)), prototext.Format(decode(t, stripped)))
	})
}

func TestStatusUpdateStripsToTheSameBytes(t *testing.T) {
	node := fleet.HalfGPU.Node(1)
	before, err := New(Allowlist{}).Strip(encode(t, node))
	require.NoError(t, err)

	node.ResourceVersion, node.ManagedFields, node.Status.Images = "9", nil, nil
	node.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(time.Now())
	node.Status.Conditions[0].Message = "reworded"
	after, err := New(Allowlist{}).Strip(encode(t, node))
	require.NoError(t, err)
	assert.Equal(t, before.Encoded, after.Encoded)
}

func TestStripAllocatesOnlyNameAndVersion(t *testing.T) {
	node := fleet.HalfGPU.Node(1)
	node.ResourceVersion = "12345"
	stripper, encoded := New(Allowlist{}), encode(t, node)
	assert.LessOrEqual(t, testing.AllocsPerRun(10, func() { _, _ = stripper.Strip(encoded) }), 2.0)
}

func TestInvalidUTF8CannotSpoilAMessage(t *testing.T) {
	stripped, err := New(Allowlist{}).Strip(encode(t, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "a", Annotations: map[string]string{"nodewell.io/x": "caf\xe9"}},
		Spec:       corev1.NodeSpec{ProviderID: "\xff"},
	}))
	require.NoError(t, err)
	assert.Equal(t, "caf\uFFFD", decode(t, stripped).GetAnnotations()["nodewell.io/x"])
}

func TestBrokenNodesAreErrors(t *testing.T) {
	whole := encode(t, fleet.Plain.Node(0))
	_, err := New(Allowlist{}).Strip(whole[:len(whole)-1])
	require.ErrorContains(t, err, "unexpected EOF")
	_, err = New(Allowlist{}).Strip(encode(t, &corev1.Node{}))
	require.ErrorContains(t, err, "no name")
}

func TestAllowlist(t *testing.T) {
	list, err := ParseAllowlist([]string{"example.com/Rack", " karpenter.sh/* ", "plain"})
	require.NoError(t, err)
	for key, want := range map[string]bool{
		"example.com/Rack": true, "example.com/rack": false, "karpenter.sh/hash": true, "x.karpenter.sh/hash": false, "plain": true,
		"nodewell.io/a": true, "labeler.nodewell.io/a": true, "notnodewell.io/a": false, "nodewell.io": false,
	} {
		assert.Equal(t, want, list.allows([]byte(key)), key)
	}
	for _, entry := range []string{"", "*", "example.com/ra*", "a b/*"} {
		_, err := ParseAllowlist([]string{entry})
		assert.ErrorContains(t, err, "neither an annotation key", entry)
	}
}

// Whatever Strip accepts, a client must be able to decode.
func FuzzStrip(f *testing.F) {
	small := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"k": "v"}, CreationTimestamp: metav1.Unix(1, 0)},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "k", TimeAdded: new(metav1.Unix(2, 0))}}},
	}
	f.Add(encode(f, small))
	f.Add(encode(f, fleet.Plain.Node(0)))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if stripped, err := New(Allowlist{}).Strip(encoded); err == nil {
			assert.Equal(t, stripped.Name, decode(t, stripped).GetName())
		}
	})
}

func BenchmarkStrip(b *testing.B) {
	stripper, encoded := New(Allowlist{}), encode(b, fleet.HalfGPU.Node(1))
	b.SetBytes(int64(len(encoded)))
	for b.Loop() {
		_, _ = stripper.Strip(encoded)
	}
}
