package main

import (
	"context"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/nodewell-io/nodewell/nodelabeler/api/v1alpha1"
	"github.com/nodewell-io/nodewell/tools/localcluster"
	"github.com/nodewell-io/nodewell/tools/programs"
)

func (s *site) applyChartsPolicy(values string) {
	helm, err := programs.Helm.Path(s.Context())
	require.NoError(s, err)
	manifest, err := programs.Output(exec.CommandContext(s.Context(), helm, "template", "../deploy/chart", "--show-only=templates/nodelabeler-policy.yaml",
		"--namespace="+localcluster.Namespace, "--kube-version="+programs.KubernetesVersion,
		"--set=image.registry=unused.invalid,crds.install=false,nodelabeler.enabled=true,nodelabeler.startupTaint.enabled=true,"+values))
	require.NoError(s, err)
	require.NoError(s, s.kubectlApply(manifest))
}

func TestTheChartsPolicyConfinesTheController(t *testing.T) {
	s := newSite(t)
	account, err := s.Account(t.Context(), "nodelabeler", "nodelabeler")
	require.NoError(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", account.Kubeconfig)
	require.NoError(t, err)
	config.QPS = -1
	nodes := kubernetes.NewForConfigOrDie(config).CoreV1().Nodes()
	try := func(patch string) error {
		data, err := yaml.YAMLToJSON([]byte(patch))
		require.NoError(t, err)
		_, err = nodes.Patch(context.Background(), "a", types.MergePatchType, data, metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	check := func(verdicts map[string]string) {
		s.eventually(func(t assert.TestingT) { // The API server takes up a policy within a second or so.
			for patch, refusal := range verdicts {
				if err := try(patch); refusal == "" {
					assert.NoError(t, err, patch)
				} else {
					assert.ErrorContains(t, err, refusal, patch)
				}
			}
		})
	}
	const theirs, startup = "{key: node.kubernetes.io/unreachable, effect: NoExecute}", "{key: " + v1alpha1.DefaultStartupTaint + ", effect: NoSchedule}"
	const zone = "metadata: {labels: {topology.kubernetes.io/zone: null}}"
	s.addNode("a", labels{corev1.LabelTopologyZone: "z"}, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute}, startupTaint)
	t.Cleanup(func() {
		_, err := s.Kubectl(context.Background(), "delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", "nodewell-nodelabeler")
		require.NoError(t, err)
		s.eventually(func(t assert.TestingT) { assert.NoError(t, try("spec: {unschedulable: true}")) })
	})

	s.applyChartsPolicy("nodelabeler.enableTaints=false")
	check(map[string]string{
		"metadata: {labels: {example.com/a: b, plain: b, feature.node.kubernetes.io/a: b}, annotations: {nodewell.io/owned-labels: '{}'}}": "",
		"spec: {taints: [" + theirs + "]}":                     "",
		"metadata: {labels: {node-role.kubernetes.io/gpu: a}}": "labelPrefixes",
		zone: "labelPrefixes",
		"metadata: {annotations: {node.alpha.kubernetes.io/ttl: null}}":             "no annotation but its own",
		"spec: {taints: [" + startup + "]}":                                         "enableTaints",
		"spec: {taints: [" + theirs + ", {key: example.com/a, effect: NoExecute}]}": "enableTaints",
		"spec: {unschedulable: true}":                                               "nothing else",
		"metadata: {finalizers: [example.com/a]}":                                   "nothing else",
	})

	t.Log("The controller itself works under it")
	s.addNode("b", labels{leaf: "r1"}, startupTaint)
	require.NoError(t, shared.api.Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "bare"}, Spec: corev1.NodeSpec{Taints: []corev1.Taint{startupTaint}}}))
	s.start(withStartupTaint)
	s.awaitLabel("b", rack, "r1")
	s.awaitReleased("a")
	s.awaitReleased("bare")

	s.applyChartsPolicy("nodelabeler.enableTaints=true,nodelabeler.labelPrefixes={*.example.com,node-role.kubernetes.io}")
	check(map[string]string{
		"metadata: {labels: {a.example.com/a: b, node-role.kubernetes.io/gpu: a}}":    "",
		"spec: {taints: [" + theirs + ", {key: a.example.com/a, effect: NoExecute}]}": "",
		"metadata: {labels: {example.com/a: b}}":                                      "labelPrefixes",
		"spec: {taints: [" + theirs + ", " + startup + "]}":                           "startup taint",
		"spec: {taints: null}": "enableTaints",
	})
}
