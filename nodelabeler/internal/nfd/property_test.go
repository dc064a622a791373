package nfd_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestRearrangedAlternativesMatchTheSameDevices(t *testing.T) {
	ids := []string{"a", "b", "c", "d", "e"}
	some := rapid.SliceOfNDistinct(rapid.SampledFrom(ids), 1, 2, rapid.ID)
	rapid.Check(t, func(t *rapid.T) {
		var alternatives, listed []string
		for range rapid.IntRange(1, 20).Draw(t, "alternatives") {
			vendors, devices := some.Draw(t, "vendors"), some.Draw(t, "devices")
			alternatives = append(alternatives, fmt.Sprintf("{matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: [%s]}, device: {op: In, value: [%s]}}}]}",
				strings.Join(vendors, ","), strings.Join(devices, ",")))
			for _, vendor := range vendors {
				for _, device := range devices {
					listed = append(listed, vendor+device)
				}
			}
		}
		c := convert(t, object("site", "{labels: {a: b}, matchAny: ["+strings.Join(alternatives, ",")+"]}"))
		require.Empty(t, c.Omitted)
		for _, rule := range c.Rules {
			require.LessOrEqual(t, len(rule.Spec.MatchAny), 8)
		}
		for _, vendor := range ids {
			for _, device := range ids {
				got := outcome(t, c.Rules, host{"pci.device": {{"vendor": vendor, "device": device}}})
				require.Equal(t, slices.Contains(listed, vendor+device), got != "", vendor+device)
			}
		}
	})
}

func TestRulesThatBuildOnEachOtherAreBounded(t *testing.T) {
	entries := []string{"{labels: {l0: x}, matchAny: [" + numbered(4, "{matchFeatures: [{feature: cpu.cpuid, matchExpressions: {F%d: {op: Exists}}}]}") + "]}"}
	for i := range 40 {
		earlier := fmt.Sprintf("{feature: rule.matched, matchExpressions: {l%d: {op: Exists}}}", i)
		entries = append(entries, fmt.Sprintf("{labels: {l%d: x}, matchFeatures: [%s, %s]}", i+1, earlier, earlier))
	}
	c := convert(t, object("site", entries...))
	require.Len(t, c.Omitted, 38)
	assert.Contains(t, c.Omitted[0], "more than 512 alternatives")
}

func TestAnEarlierRulesAbsenceIsNotConverted(t *testing.T) {
	const gpu = `{vars: {gpu: "true"}, matchFeatures: [{feature: pci.device, matchExpressions: {vendor: {op: In, value: [10de]}}}]}`
	reading := func(op string) string {
		return "{labels: {a: b}, matchFeatures: [{feature: rule.matched, matchExpressions: {gpu: {op: " + op + "}}}]}"
	}
	assert.Equal(t, "a=b", outcome(t, convert(t, object("site", gpu, reading("IsTrue"))).Rules, host{"pci.device": {{"vendor": "10de"}}}))
	assert.Empty(t, convert(t, object("site", gpu, reading("DoesNotExist"))).Rules)
	assert.Empty(t, convert(t, object("site", gpu, "{varsTemplate: gpu=false}", reading("IsTrue"))).Rules)
}
