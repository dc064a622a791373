package nfd_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/nodewell-io/nodewell/nodelabeler/internal/nfd"
)

const source = `# Ours.
---
apiVersion: nfd.k8s-sigs.io/v1alpha1
kind: NodeFeatureRule
metadata: {name: site}
spec:
  rules:
    - name: NVIDIA GPU
      labels: {gpu: "true", example.com/kernel: "@kernel.version.major"}
      taints: [{key: example.com/gpu, effect: NoSchedule}]
      matchAny:
        - matchFeatures:
            - feature: pci.device
              matchExpressions: {vendor: {op: In, value: ["10de"]}}
    - name: nvidia gpu
      labels: {gpu: "false"}
`

const converted = `
- apiVersion: nodewell.io/v1alpha1
  kind: NodeLabelRule
  metadata: {name: site-nvidia-gpu}
  spec:
    labels:
      feature.node.kubernetes.io/gpu: {value: "true"}
      example.com/kernel: {from: ["@kernel.version.major"]}
    taints: [{key: example.com/gpu, effect: NoSchedule}]
    matchAny: [{matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: ["10de"]}}}]}]
- apiVersion: nodewell.io/v1alpha1
  kind: NodeLabelRule
  metadata: {name: site-nvidia-gpu-2}
  spec: {priority: 1, labels: {feature.node.kubernetes.io/gpu: {value: "false"}}}
`

func TestConvertsAFileHoweverItWasSaved(t *testing.T) {
	object, err := yaml.YAMLToJSON([]byte(source))
	require.NoError(t, err)
	for name, text := range map[string]string{
		"clean": source, "CR": strings.ReplaceAll(source, "\n", "\r"),
		"Windows": "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n") + "---\r\n", "list": `{"kind": "List", "items": [` + string(object) + `]}`,
	} {
		var c nfd.Conversion
		require.NoError(t, c.Read(strings.NewReader(text)), name)
		got, err := yaml.Marshal(c.Rules)
		require.NoError(t, err)
		assert.YAMLEq(t, converted, string(got), name)
		assert.Empty(t, c.Omitted, name)
	}
}

func TestNamesWhatItCannotConvertAndNeverWidensARule(t *testing.T) {
	for _, c := range []struct {
		entry, omitted string
		kept           bool
	}{
		{`labelsTemplate: "{{ . }}"`, "spec.rules[0].labelsTemplate: templates are not supported", true},
		{"vars: {a: b}", "spec.rules[0].vars: ", true},
		{"varsTemplate: a", "spec.rules[0].varsTemplate: ", true},
		{"annotations: {a: b}", "spec.rules[0].annotations: ", true},
		{"extendedResources: {a: b}", "spec.rules[0].extendedResources: ", true},
		{"matchFeature: []", "spec.rules[0].matchFeature: unknown field", false},
		{"matchFeatures: [{feature: rule.matched, matchExpressions: {a: {op: IsTrue}}}]", "matchFeatures[0]: rule.matched: no earlier rule sets a", false},
		{"matchFeatures: [{feature: pci.device}]", "set matchExpressions or matchName", false},
		{"matchFeatures: [{feature: pci.device, matchExpression: {}}]", `unknown field "matchExpression"`, false},
		{"matchFeatures: [{feature: pci.device, matchExpressions: {class: {op: In, value: [0300]}}}]", "a number needs quotes", false},
		{"matchAny: [" + strings.Repeat("{matchFeatures: [{feature: cpu.cpuid, matchName: {op: Exists}}]},", 513) + "]", "more than 512 alternatives", false},
		{"matchFeatures: [{feature: cpu.cpuid, matchName: {op: NotIn, value: [" + numbered(65, "f%d") + "]}}]", "65 values", false},
		{"matchFeatures: [" + numbered(17, "{feature: pci.device, matchExpressions: {vendor: {op: In, value: [v%d]}}}") + "]", "17 terms", false},
		{"taints: [{key: a, effect: Never}]", "taints[0]", false},
	} {
		var conversion nfd.Conversion
		require.NoError(t, conversion.Read(strings.NewReader("{kind: NodeFeatureRule, metadata: {name: site}, spec: {rules: [{labels: {a: b}, "+c.entry+"}]}}")))
		assert.Contains(t, strings.Join(conversion.Omitted, "\n"), c.omitted)
		assert.Equal(t, c.kept, len(conversion.Rules) == 1, c.entry)
	}
}

func TestLeavesOutABadLabelOrDocumentAlone(t *testing.T) {
	var c nfd.Conversion
	require.NoError(t, c.Read(strings.NewReader(`{kind: ConfigMap, metadata: {name: other}}
---
{kind: NodeFeatureRule, metadata: {name: site}, spec: {rules: [{labels: {a: b, kubernetes.io/a: b, c: "@cpu.pstate.turbo"}}]}}`)))
	require.Len(t, c.Rules, 1)
	assert.Len(t, c.Rules[0].Spec.Labels, 1)
	assert.Len(t, c.Omitted, 3)
	assert.ErrorContains(t, c.Read(strings.NewReader("a: b\n---\n\tbroken: [")), "line 3")
}

func FuzzRead(f *testing.F) {
	f.Add(source)
	f.Fuzz(func(t *testing.T, text string) {
		var c nfd.Conversion
		_ = c.Read(strings.NewReader(text))
		for _, rule := range c.Rules {
			require.Regexp(t, `^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`, rule.Name)
		}
	})
}
