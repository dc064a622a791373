package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/nodewell-io/nodewell/nodelabeler/report"
	"github.com/nodewell-io/nodewell/nodelabeler/rules"
	nodelabelerv1 "github.com/nodewell-io/nodewell/proto/nodelabeler/v1"
	"github.com/nodewell-io/nodewell/tools/localcluster"
)

const withHardware = "--default-rules=topology,hardware"

func TestAnAgentsFactsBecomeLabels(t *testing.T) {
	s := newSite(t)
	s.addNode("a", nil)
	s.start(withHardware)
	h := s.newHost()
	h.write("features/gfd", "\ufeffnvidia.com/gpu.clique=c1\r\nnvidia.com/gfd.timestamp=17\r\nnvidia.com/gpu.count=not valid\r\nfast\r\n")
	agent := h.startAgent("a")
	s.awaitStatus("hardware", "Applied matched=1 applied=1")
	assert.Subset(t, s.node("a").Labels, labels{gpuLabel: "true", rules.FeaturePrefix + "fast": "true", "topology.nodewell.io/accelerator-domain": "c1"})
	assert.NotContains(t, s.node("a").Labels, "nvidia.com/gfd.timestamp")
	assert.Contains(t, s.awaitEvent("a", "DiscoveryProblem"), `gfd:3: nvidia.com/gpu.count: "not valid"`)

	t.Log("A new rule makes the agent send a fact that it had kept")
	s.addRule("hopper", `{labels: {example.com/gpu: {value: h100}}, matchFeatures: [{feature: pci.device, matchExpressions: {device: {op: In, value: ["2330"]}}}]}`)
	s.awaitLabel("a", "example.com/gpu", "h100")

	t.Log("A source that fails removes nothing, while a line that goes takes its label")
	require.NoError(t, os.Remove(filepath.Join(h.root, "sys/bus/pci/devices/0000:01:00.0/vendor")))
	h.write("features/gfd", "nvidia.com/gpu.clique=c1\n")
	s.awaitLabel("a", rules.FeaturePrefix+"fast", "")
	s.awaitStatus("hardware", "Unknown matched=1 unknown=1")
	s.awaitStatus("hopper", "Unknown unknown=1")
	assert.Subset(t, s.node("a").Labels, labels{gpuLabel: "true", "example.com/gpu": "h100"})

	t.Log("A silent agent removes nothing")
	before := s.versions()
	agent.Kill()
	s.eventually(func(t assert.TestingT) {
		assert.Contains(t, s.awaitStatus("hardware", "Unknown matched=1 unknown=1").Samples[0].Message, "has been silent since 20")
	})
	s.awaitMetric("nodelabeler_fact_sets", 0)
	assert.Equal(t, before, s.versions())

	t.Log("A GPU that is really gone does")
	require.NoError(t, os.RemoveAll(filepath.Join(h.root, "sys/bus/pci/devices/0000:01:00.0")))
	require.NoError(t, agent.Restart(t.Context()))
	s.awaitLabel("a", gpuLabel, "")
	s.awaitLabel("a", "example.com/gpu", "")
}

func TestRestartsInAnyOrderWriteNoLabelAndRestIsQuiet(t *testing.T) {
	s := newSite(t)
	s.addNodes(2, labels{leaf: "r1"}) // Too few for the brake to hide a mistake.
	s.start(withHardware)
	s.addRule("gpu", `{labels: {kind: {value: gpu}}, matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: ["10de"]}}}]}`)
	s.addRule("otherwise", `{labels: {kind: {value: plain}, has-gpu: {from: [`+gpuLabel+`], default: "false"}}}`)
	agents := []*localcluster.Daemon{s.newHost().startAgent("n0"), s.newHost().startAgent("n1")}
	settled := func() {
		s.awaitMetric("nodelabeler_reporting_agents", 2)
		s.awaitStatus("hardware", "Applied matched=2 applied=2")
		s.awaitStatus("otherwise", "Conflicting matched=2 conflicting=2")
	}
	settled()
	s.awaitLabel("n0", "kind", "gpu")
	s.awaitLabel("n1", "kind", "gpu")
	s.awaitMetric("nodelabeler_fact_sets", 1)
	before, since := s.versions(), time.Now()

	parts := map[rune][]*localcluster.Daemon{'c': {s.labeler}, 'a': agents, 'm': {shared.nodeMetadata}}
	for _, order := range []string{"c", "a", "m", "cam", "cma", "acm", "amc", "mca", "mac"} {
		for _, part := range order {
			for _, d := range parts[part] {
				d.Kill()
			}
		}
		for _, part := range order {
			for _, d := range parts[part] {
				require.NoError(t, d.Restart(t.Context()))
			}
		}
		settled()
		s.awaitReports(2)
		require.Equal(t, before, s.versions(), order)
	}
	assert.Zero(t, count(s.calls(since), "patch nodes"))

	// An agent that a loaded machine makes late does change the status, so look until one is not.
	s.eventually(func(t assert.TestingT) {
		since := time.Now()
		s.awaitReports(6)
		assert.Empty(t, slices.DeleteFunc(s.calls(since), func(call string) bool { return call == "create tokenreviews" }))
	})
}

func TestANodeLabelsOnlyItselfAndOnlyWithinThePrefixes(t *testing.T) {
	s := newSite(t)
	s.addNode("a", nil)
	s.addNode("b", nil)
	s.start(withHardware, "--report-interval=1h")
	s.awaitMetric("nodelabeler_nodes", 2)
	send := func(tokenFile string, with labels) error {
		sender := report.Sender{Address: s.labeler.Address, CAFile: s.CAFile, TokenFile: tokenFile, NodeName: "b"}
		_, err := sender.Send(t.Context(), func(wanted []string) *nodelabelerv1.Facts { return &nodelabelerv1.Facts{Labels: with, Asked: wanted} })
		return err
	}
	untouched, tokenOfA := s.node("b").ResourceVersion, s.token("a")

	require.NoError(t, send(tokenOfA, labels{
		"nvidia.com/mine": "1", rack: "r1", leaf: "r1", "node-role.kubernetes.io/control-plane": "", "plain": "1", "nvidia.com/a:NoExecute": "1",
	}))
	s.awaitLabel("a", "nvidia.com/mine", "1")
	assert.Len(t, s.node("a").Labels, 1)
	assert.Empty(t, s.node("a").Spec.Taints)
	assert.Contains(t, s.awaitEvent("a", "DiscoveryProblem"), "a node may not give itself "+leaf)

	stranger, err := s.Account(t.Context(), "stranger")
	require.NoError(t, err)
	file := func(name string, err error) string { require.NoError(t, err); return name }
	many, large := labels{}, labels{"nvidia.com/a": strings.Repeat("x", nodelabelerv1.MaxBytes)}
	for i := range nodelabelerv1.MaxLabels + 1 {
		many[fmt.Sprint("nvidia.com/l", i)] = "1"
	}
	for name, c := range map[string]struct {
		err  error
		want codes.Code
	}{
		"another account on b": {send(file(stranger.LabelerTokenFile(t.Context(), "b")), nil), codes.PermissionDenied},
		"bound to no pod":      {send(file(shared.agents.TokenFile(t.Context(), nodelabelerv1.Audience)), nil), codes.PermissionDenied},
		"another audience":     {send(file(shared.agents.TokenFile(t.Context())), nil), codes.Unauthenticated},
		"too many labels":      {send(tokenOfA, many), codes.InvalidArgument},
		"too large":            {send(tokenOfA, large), codes.InvalidArgument},
	} {
		assert.Equal(t, c.want, status.Code(c.err), "%s: %v", name, c.err)
	}

	t.Log("A new Node under the name starts with no facts, and refuses the old token")
	require.NoError(t, shared.api.Delete(t.Context(), s.node("a")))
	s.addNode("a", labels{leaf: "r2"})
	s.awaitLabel("a", rack, "r2")
	assert.Equal(t, codes.FailedPrecondition, status.Code(send(tokenOfA, labels{"nvidia.com/mine": "1"})))
	s.awaitStatus("hardware", "Unknown matched=2 unknown=2")
	assert.NotContains(t, s.node("a").Labels, "nvidia.com/mine")
	assert.Equal(t, untouched, s.node("b").ResourceVersion)
}

func TestOnlyTheLeaderTakesReports(t *testing.T) {
	s := newSite(t)
	s.addNode("a", labels{leaf: "r1"})
	leader := s.start("--leader-elect")
	s.awaitLabel("a", rack, "r1")
	standby := s.start("--leader-elect")
	sender := report.Sender{Address: standby.Address, CAFile: s.CAFile, TokenFile: s.token("a")}
	send := func() error {
		_, err := sender.Send(t.Context(), func([]string) *nodelabelerv1.Facts { return &nodelabelerv1.Facts{} })
		return err
	}
	assert.Equal(t, codes.Unavailable, status.Code(send()))

	require.NoError(t, leader.Stop())
	s.addNode("b", labels{leaf: "r2"})
	s.awaitLabel("b", rack, "r2")
	s.eventually(func(t assert.TestingT) { assert.NoError(t, send()) })
	require.NoError(t, standby.Stop())
}
