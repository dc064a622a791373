package main

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewell-io/nodewell/nodelabeler/api/v1alpha1"
	"github.com/nodewell-io/nodewell/tools/fleet"
	"github.com/nodewell-io/nodewell/tools/kubectl-nodewell/internal/explain"
)

func (s *site) labels(t require.TestingT) map[string]map[string]string {
	nodes, err := s.Client.CoreV1().Nodes().List(context.Background(), metav1.ListOptions{})
	require.NoError(t, err)
	all := map[string]map[string]string{}
	for _, node := range nodes.Items {
		all[node.Name] = node.Labels
	}
	return all
}

func (s *site) testPreview(t *testing.T) {
	s.says(t, "preview -f ../../deploy/examples/label-sizes.yaml "+asViewer, "12 of 13 Nodes would change.", `cannot create resource "nodelabelrules"`)

	// The controller then does just what was foretold, in a later rule too.
	s.apply(t, rule("aisle", "labels: {example.com/aisle: {from: ["+rack+"]}}"))
	eventually(t, func(c *assert.CollectT) {
		assert.Len(c, strings.Fields(s.kubectl(c, "get", "nodes", "-o", "name", "-l", "example.com/aisle")), fleetSize/2)
	})
	moved := rule("moved", "priority: 150, nodeSelector: {matchLabels: {"+fleet.PoolLabel+": pool-03}}, labels: {"+rack+": {value: r9}, example.com/team: {value: us}}")
	before := s.labels(t)
	cmd := s.command("preview", "-f", "-")
	cmd.Stdin = strings.NewReader("\ufeff---\r\n" + strings.ReplaceAll(moved, "\n", "\r\n"))
	out := s.says(t, "preview -f "+file(t, moved), "aisle change 1 "+fleet.Name(3), "moved change 1 ", `to "r9"`, "moved conflict 1 ", "1 of 13 Nodes would change.\nOn 1,")
	assert.Equal(t, out, padding.ReplaceAllString(finish(cmd).out, " "))
	assert.Equal(t, before, s.labels(t))
	assert.NotContains(t, s.kubectl(t, "get", "nodelabelrules"), "moved")
	s.apply(t, moved)
	before[fleet.Name(3)][rack], before[fleet.Name(3)]["example.com/aisle"] = "r9", "r9"
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, before, s.labels(c)) })
	s.says(t, "preview -f "+file(t, moved), "0 of 13 Nodes would change.")

	s.says(t, "preview -f "+file(t, rule("kernel", "labels: {k: {from: ['@kernel.version.major']}}")), "kernel unknown 13 ", "only the Node's agent knows kernel.version", "dryRun: true")
	// Only this installation's flags allow taints, and forbid that one.
	s.says(t, "preview -f "+file(t, rule("t", "taints: [{key: t, effect: NoExecute}]")), "add taint t:NoExecute")
	assert.Contains(t, s.refused(t, "preview", "-f", file(t, rule("t", "taints: [{key: "+v1alpha1.DefaultStartupTaint+", effect: NoSchedule}]"))), "this is the startup taint")
	assert.Contains(t, s.refused(t, "preview", "-f", file(t, rule("aisle", "labels: {k: {value: v, from: [x]}}"))), `"aisle" is invalid: spec.labels`)
}

func (s *site) testExplain(t *testing.T) {
	s.kubectl(t, "label", "node", gated, "disk=ssd")
	s.says(t, "nodes -l disk", gated)
	s.apply(t, pod("needs-ssd", "nodeSelector: {disk: ssd}, tolerations: [{operator: Exists}]"))
	s.runtime.Run(s.awaitPod(t, "needs-ssd", isRunning))
	s.says(t, "explain "+gated+" "+asInspector, "default/needs-ssd ACTIVE true", "would reject no pod")
	s.kubectl(t, "label", "node", gated, "disk-")
	s.says(t, "explain "+gated+" "+asInspector, "-rack-000 topology\n", "A kubelet restart would reject:\n default/needs-ssd (NodeAffinity)")
	assert.Contains(t, decode[explain.Report](t, s, "explain", gated).Labels, explain.Entry{Key: fleet.PoolLabel, Value: "pool-01"})

	out := s.says(t, "explain "+gated+" "+asViewer, "-rack-000 topology\n", `cannot create resource "serviceaccounts/token"`, "plugin.inspectors")
	assert.NotContains(t, out, "needs-ssd")
	s.says(t, "explain "+fleet.Name(3), rack+" r9 moved", "moved Conflicting example.com/team", "Not known:\n The ledger")
	assert.Contains(t, s.refused(t, "explain", "nowhere"), `there is no Node named "nowhere"`)

	starting := fleet.Name(2)
	s.apply(t, rule("ready", "requiredLabels: [example.com/driver]"))
	s.kubectl(t, "wait", "nodelabelrule/ready", "--for=condition=Ready", "--timeout=3m")
	s.kubectl(t, "taint", "node", starting, v1alpha1.DefaultStartupTaint+":NoSchedule")
	s.says(t, "explain "+starting, "NoSchedule nodelabeler", "The startup taint waits for:\n rule ready: no label example.com/driver yet")
	s.apply(t, pod("early", "nodeSelector: {kubernetes.io/hostname: "+starting+"}"))
	s.says(t, "why early", "waits for a label", "startup taint", "explain "+starting)
}
