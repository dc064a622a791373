package adoption

import (
	stdcmp "cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nodewell-io/nodewell/nodecache/mirror"
	"github.com/nodewell-io/nodewell/proto/nodemetadata/strip"
	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

// shape is a shape's text, and what it means beyond [dropUnkept].
type shape struct {
	text string
	cut  func(*corev1.Node)
}

var shapes = map[string]shape{
	"default": {"", func(*corev1.Node) {}},
	"kueue": {kueueShape, func(n *corev1.Node) {
		n.Annotations, n.OwnerReferences = nil, nil
		n.Spec = corev1.NodeSpec{Taints: n.Spec.Taints, Unschedulable: n.Spec.Unschedulable}
		n.Status = corev1.NodeStatus{Allocatable: n.Status.Allocatable, Conditions: n.Status.Conditions}
		for i := range n.Status.Conditions {
			n.Status.Conditions[i].Reason = ""
		}
	}},
	"narrow": {"label:a,annotation:example.com/*,annotation:b,addresses,pod_cidrs", func(n *corev1.Node) {
		maps.DeleteFunc(n.Labels, func(key, _ string) bool { return key != "a" && key != corev1.LabelHostname })
		maps.DeleteFunc(n.Annotations, func(key, _ string) bool { return key != "b" && !strings.HasPrefix(key, "example.com/") })
		if len(n.Annotations) > 0 {
			n.Annotations[mirror.PartialCopy] = "true"
		}
		n.OwnerReferences, n.Spec.ProviderID = nil, ""
		n.Status = corev1.NodeStatus{Addresses: n.Status.Addresses}
	}},
}

// dropUnkept removes what no shape has. It names what goes and not what stays, so a field
// that the mirror forgets, or that Kubernetes adds, fails a test until it is listed here.
func dropUnkept(n *corev1.Node) {
	n.TypeMeta, n.GenerateName = metav1.TypeMeta{}, mirror.PartialCopy
	n.Namespace, n.SelfLink, n.Generation, n.DeletionGracePeriodSeconds, n.ManagedFields = "", "", 0, nil, nil //nolint:staticcheck // Deprecated fields are filled too.
	n.Spec.ConfigSource, n.Spec.DoNotUseExternalID, n.Spec.PodPreemptionPolicy = nil, "", nil                  //nolint:staticcheck // As above.
	s := &n.Status
	s.Phase, s.Images, s.VolumesInUse, s.VolumesAttached, s.Config, s.RuntimeHandlers = "", nil, nil, nil, nil, nil
	s.NodeInfo.Swap, s.NodeInfo.RunningInUserNamespace = nil, nil
	if s.Features != nil && (s.Features.SupplementalGroupsPolicy == nil || !*s.Features.SupplementalGroupsPolicy) {
		s.Features = nil
	}
	for i := range s.Conditions {
		s.Conditions[i].Message, s.Conditions[i].LastHeartbeatTime = "", metav1.Time{}
	}
	slices.SortStableFunc(s.Conditions, func(a, b corev1.NodeCondition) int { return stdcmp.Compare(a.Type, b.Type) })
	s.Conditions = slices.CompactFunc(s.Conditions, func(a, b corev1.NodeCondition) bool { return a.Type == b.Type })
}

// cutAll returns what a mirror should show of whole Nodes.
func cutAll(whole []*corev1.Node, s shape, metadataOnly bool) (cut []*corev1.Node) {
	for _, node := range whole {
		node = node.DeepCopy()
		dropUnkept(node)
		s.cut(node)
		if metadataOnly {
			node = &corev1.Node{ObjectMeta: node.ObjectMeta}
		}
		cut = append(cut, node)
	}
	return cut
}

// diff compares Nodes in any order, whatever their kinds say.
func diff(want, got []*corev1.Node, options ...cmp.Option) string {
	if reflect.DeepEqual(want, got) { // Much quicker.
		return ""
	}
	return cmp.Diff(want, got, cmp.Options(options), cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(metav1.TypeMeta{}),
		cmpopts.SortSlices(func(a, b *corev1.Node) bool { return a.Name < b.Name }))
}

var (
	ignoreVersions = cmpopts.IgnoreFields(metav1.ObjectMeta{}, "ResourceVersion")
	ignoreWriters  = cmpopts.IgnoreFields(metav1.ObjectMeta{}, "ManagedFields")
	// A strategic patch may reorder a list that it merges into.
	inAnyOrder = cmp.Options{
		cmpopts.SortSlices(func(a, b corev1.NodeCondition) bool { return a.Type < b.Type }),
		cmpopts.SortSlices(func(a, b metav1.OwnerReference) bool { return a.UID < b.UID }),
	}
)

// asNode reads a Node or its metadata.
func asNode(object any) *corev1.Node {
	if partial, ok := object.(*metav1.PartialObjectMetadata); ok {
		return &corev1.Node{ObjectMeta: partial.ObjectMeta}
	}
	return object.(*corev1.Node)
}

func asNodes(list runtime.Object) (nodes []*corev1.Node) {
	_ = meta.EachListItem(list, func(item runtime.Object) error {
		nodes = append(nodes, asNode(item))
		return nil
	})
	return nodes
}

// This reaches the fields and values that the API server under test would drop or refuse.
func TestTheConversionKeepsEveryFieldThatIsNotListedAsDropped(t *testing.T) {
	t.Parallel()
	for seed := range int64(200) {
		whole := newGenerator(seed).anyNode()
		encoded, err := whole.Marshal()
		require.NoError(t, err)
		stripped, err := strip.New(strip.Keep{Full: true}).Strip(encoded)
		require.NoError(t, err)
		var record nodemetadatav1.Node
		require.NoError(t, proto.Unmarshal(stripped.Encoded, &record))
		record.ResourceVersion = stripped.ResourceVersion

		got, err := mirror.ToNode(&record)
		require.NoError(t, err)
		require.Empty(t, diff(cutAll([]*corev1.Node{whole}, shapes["default"], false), []*corev1.Node{got}), "seed %d", seed)
	}
}
