package preview

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARuleIsPreviewedAsTypedOrRefusedWithTheField(t *testing.T) {
	lookup := func(entries string) string { return rule("a", "labels: {k: {from: [l], lookup: {"+entries+"}}}") }
	for text, want := range map[string]string{
		lookup("0410: a"): `line 5: spec.labels.k.lookup: the key "0410" needs quotes`,
		lookup("1.10: a"): `the key "1.10" needs quotes`,
		lookup("no: a"):   `the key "no" needs quotes`,
		lookup("a: "):     "spec.labels.k.lookup[a] has no value",
		rule("a", "nodeSelector: {matchLabels: {pool: }}"): "spec.nodeSelector.matchLabels[pool] has no value",
		lookup("a: 3.10"): "spec.labels[k].lookup[a]: a number needs quotes",
		rule("a", "labels: {k: {buckets: [{atLeast: '1e-9999999'}]}}"):                                 "spec.labels[k].buckets[0].atLeast",
		lookup("a: &a " + strings.Repeat("x", 100_000) + ", b: [" + strings.Repeat("*a, ", 100) + "]"): "aliases add more",
		strings.Repeat(`{"apiVersion": "v1", "kind": "List"}`+"\n", 2):                                 "did not find expected <document start>",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want, "%.200s", text)
	}
}
