package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodewell-io/nodewell/nodelabeler/api/v1alpha1"
	"github.com/nodewell-io/nodewell/nodelabeler/rules"
)

// approve runs the command that the status gives.
func (s *site) approve(status v1alpha1.NodeLabelRuleStatus) {
	s.Helper()
	_, approval, _ := strings.Cut(status.Conditions[0].Message, "run: kubectl ")
	_, err := s.Kubectl(s.Context(), strings.Fields(approval)...)
	require.NoError(s, err)
}

func TestAMistakeInTheRuleOfASmallPoolIsHeld(t *testing.T) {
	s := newSite(t)
	s.addNodes(60, nil)
	for i := range 3 {
		s.addNode(fmt.Sprint("gpu", i), labels{"pool": "gpu"})
	}
	s.start()
	s.addRule("tier", "{nodeSelector: {matchLabels: {pool: gpu}}, labels: {tier: {value: gold}}}")
	s.awaitStatus("tier", "Applied matched=3 applied=3")
	before := s.versions()

	s.patch(ruleNamed("tier"), "spec: {labels: {tier: {value: glod}}}")
	s.awaitStatus("tier", "Held matched=3 held=3")
	s.patch(ruleNamed("tier"), "spec: {nodeSelector: {matchLabels: {pool: gpus}}}")
	held := s.awaitStatus("tier", "Held held=3")
	assert.Equal(t, before, s.versions())

	s.approve(held)
	s.awaitLabel("gpu0", "tier", "")
}

func TestADeletedRuleComesBackWithItsLabels(t *testing.T) {
	s := newSite(t)
	nodes := s.addNodes(4, nil)
	s.start()
	s.addRule("tier", tier)
	s.awaitStatus("tier", "Applied matched=4 applied=4")
	require.NoError(t, shared.api.Delete(t.Context(), ruleNamed("tier")))
	held := s.awaitStatus("tier", "Held held=4")
	assert.Contains(t, held.Conditions[0].Message, "deletionPolicy: Retain")

	s.patch(ruleNamed("tier"), "spec: {deletionPolicy: Retain}")
	s.awaitRuleGone("tier")

	t.Log("Meanwhile the labels are no other rule's to change")
	s.addRule("other", "labels: {tier: {value: tin}}")
	s.awaitStatus("other", "Conflicting matched=4 conflicting=4")
	require.NoError(t, shared.api.Delete(t.Context(), ruleNamed("other")))
	s.awaitRuleGone("other")

	s.addRule("tier", tier)
	s.awaitStatus("tier", "Applied matched=4 applied=4")
	for _, name := range nodes {
		assert.Equal(t, labels{"tier": "gold"}, s.node(name).Labels)
		require.Equal(t, rules.Owners{"tier": "tier"}, rules.FromObject(s.node(name)).Owners())
	}
	assert.Equal(t, 12.0, s.metric("nodelabeler_node_writes_total"), "one write to label, one to retain and one to take back")
}

func TestPruneWithAnEmptyRuleNameRemovesNothing(t *testing.T) {
	s := newSite(t)
	s.addNode("a", labels{"tier": "gold"})
	s.patch(s.node("a"), `metadata: {annotations: {nodewell.io/owned-labels: '{"tier":{"":"tier"}}'}}`)
	_, problems, err := command(t, "", "prune", "--all", "--rule=", "--kubeconfig="+s.Kubeconfig)
	assert.Error(t, err)
	assert.Contains(t, problems, "--rule")
	assert.Contains(t, s.node("a").Labels, "tier")
}
