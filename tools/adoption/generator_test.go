package adoption

import (
	"fmt"
	"math/rand"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"
)

// generator fills every field of a Node by reflection. Its few values make Nodes share facts.
type generator struct {
	*rand.Rand

	filler *randfill.Filler
}

func newGenerator(seed int64) *generator {
	g := &generator{Rand: rand.New(rand.NewSource(seed))}
	g.filler = randfill.NewWithSeed(seed).NilChance(0.15).NumElements(1, 3).Funcs(
		func(s *string, _ randfill.Continue) { *s = g.word() },
		func(t *metav1.Time, _ randfill.Continue) { *t = metav1.Unix(1_700_000_000+g.Int63n(3), 0) },
		func(f *metav1.FieldsV1, _ randfill.Continue) { *f = *metav1.NewFieldsV1("{}") },
		func(m *map[string]string, _ randfill.Continue) {
			*m = map[string]string{}
			for range g.Intn(5) {
				(*m)[pick(g, "", "example.com/", "nodewell.io/")+g.word()] = pick(g, "", g.word())
			}
		},
		func(l *corev1.ResourceList, _ randfill.Continue) {
			*l = corev1.ResourceList{pick[corev1.ResourceName](g, "cpu", "memory"): resource.MustParse(pick(g, "0", "1500m", "3Gi", "1e3"))}
			(*l)["example.com/gpu"] = *resource.NewQuantity(g.Int63n(9), resource.DecimalSI)
		},
		func(t *corev1.Taint, c randfill.Continue) {
			c.FillNoCustom(t)
			t.Effect = pick(g, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
		},
		func(a *corev1.NodeAddress, _ randfill.Continue) {
			*a = corev1.NodeAddress{Type: pick(g, corev1.NodeInternalIP, corev1.NodeExternalIP), Address: fmt.Sprint("10.0.0.", g.Intn(200))}
		},
		func(t *corev1.NodeConditionType, _ randfill.Continue) { *t = corev1.NodeConditionType(g.word()) },
	)
	return g
}

func pick[T any](g *generator, choices ...T) T { return choices[g.Intn(len(choices))] }

func (g *generator) word() string { return pick(g, "a", "b", "c", "d") }

// anyNode need not be valid, but is what an API server could send.
func (g *generator) anyNode() *corev1.Node {
	node := &corev1.Node{}
	g.filler.Fill(node)
	node.Spec.PodCIDR = ""
	if len(node.Spec.PodCIDRs) > 0 {
		node.Spec.PodCIDR = node.Spec.PodCIDRs[0]
	}
	return node
}

// validNode is anyNode, less what the API server would refuse.
func (g *generator) validNode(name, test string) *corev1.Node {
	n := g.anyNode()
	n.ObjectMeta = metav1.ObjectMeta{Name: name, Labels: n.Labels, Annotations: n.Annotations, Finalizers: n.Finalizers, OwnerReferences: n.OwnerReferences}
	metav1.SetMetaDataLabel(&n.ObjectMeta, corev1.LabelHostname, name)
	metav1.SetMetaDataLabel(&n.ObjectMeta, testLabel, test)
	for i := range n.Finalizers {
		n.Finalizers[i] = fmt.Sprintf("example.com/%s%d", n.Finalizers[i], i)
	}
	for i := range n.OwnerReferences {
		n.OwnerReferences[i].UID += "uid"
		if i > 0 {
			n.OwnerReferences[i].Controller = nil
		}
	}
	for i := range n.Spec.Taints {
		n.Spec.Taints[i].Key += fmt.Sprint(i)
	}
	for i := range n.Status.Addresses {
		n.Status.Addresses[i].Address = fmt.Sprintf("10.0.%d.%d", i, g.Intn(3))
	}
	n.Spec.PodCIDRs = []string{fmt.Sprintf("10.%d.0.0/24", g.Intn(3)), "fd00::/64"}[:1+g.Intn(2)]
	n.Spec.PodCIDR = n.Spec.PodCIDRs[0]
	n.Spec.ConfigSource, n.Spec.PodPreemptionPolicy, n.Status.Config, n.Status.DeclaredFeatures = nil, nil, nil, nil //nolint:staticcheck // Deprecated, and still validated.
	n.Status.NodeInfo.Swap = nil
	return n
}
