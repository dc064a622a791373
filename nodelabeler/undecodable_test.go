package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnUndecodableRuleIsInvalidAloneAndKeepsItsLabels(t *testing.T) {
	s := newSite(t)
	s.addNode("n", labels{"example.com/disks": "4"})
	s.start()
	s.addRule("size", "labels: {example.com/size: {from: [example.com/disks], buckets: [{atLeast: 2, value: large}]}}")
	s.awaitLabel("n", "example.com/size", "large")
	setBucket := func(atLeast string) {
		_, err := s.Kubectl(s.Context(), "patch", "nodelabelrule/size", "--type=json",
			`--patch=[{"op": "replace", "path": "/spec/labels/example.com~1size/buckets/0/atLeast", "value": "`+atLeast+`"}]`)
		require.NoError(t, err)
	}
	defer setBucket("2") // The site's own client could not list it.

	setBucket("1" + strings.Repeat("0", 100)) // The CRD admits a million digits, which take seconds at each read.
	assert.Contains(t, s.awaitEvent("size", "Invalid"), "spec.labels[example.com/size].buckets[0].atLeast")
	s.addRule("sound", "labels: {example.com/sound: {value: 'yes'}}")
	s.awaitLabel("n", "example.com/sound", "yes")
	assert.Equal(t, "large", s.node("n").Labels["example.com/size"])

	setBucket("3")
	s.awaitStatus("size", "Applied matched=1 applied=1")
}
