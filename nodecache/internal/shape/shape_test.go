package shape

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/record"
)

var alwaysNamed = []string{"name", "uid", "resource_version", "create_time", "delete_time", "taints", "unschedulable", "finalizers"}

func TestAShapeBecomesAProjection(t *testing.T) {
	hostname := []string{"kubernetes.io/hostname"}
	for text, want := range map[string]struct{ fields, labels, annotations []string }{
		"name":                           {nil, hostname, nil},
		"providerId,pod_cidrs":           {[]string{"provider_id", "pod_cidrs"}, hostname, nil},
		"condition_times":                {[]string{"conditions", "condition_times"}, hostname, nil},
		"label:zone":                     {nil, []string{hostname[0], "zone"}, nil},
		"label:zone,labels":              {[]string{"labels"}, nil, nil},
		"annotation:a.io/*,annotation:B": {nil, hostname, []string{"B", "a.io/*"}},
		"annotation:a,annotations":       {[]string{"annotations"}, hostname, []string{"*"}},
		"\ufeff labels ,\r\n\r\ncapacity\r\nsystem,": {[]string{"labels", "capacity", "system"}, nil, nil},
	} {
		s, err := Parse(text)
		require.NoError(t, err, text)
		p := s.Projection()
		assert.ElementsMatch(t, append(want.fields, alwaysNamed...), p.GetFields(), text)
		assert.ElementsMatch(t, want.labels, p.GetLabelKeys(), text)
		assert.ElementsMatch(t, want.annotations, p.GetAnnotationKeys(), text)
	}
}

func TestTheDefaultIsEverything(t *testing.T) {
	s, err := Parse(" \n")
	require.NoError(t, err)
	p, err := record.ParseProjection(s.Projection())
	require.NoError(t, err)
	assert.Equal(t, record.AllFields, p.Fields)
	assert.Empty(t, p.LabelKeys)
	assert.Equal(t, []string{"*"}, s.Projection().GetAnnotationKeys())
}

func TestAMalformedShapeNamesItsFault(t *testing.T) {
	var many strings.Builder
	for i := range maxKeys {
		fmt.Fprintf(&many, "label:l%d,", i)
	}
	for text, want := range map[string]string{
		"labels,images":    `"images": not a field`,
		"labels capacity":  `"labels capacity"`,
		"label:":           `"label:"`,
		"label:a.io/*":     `"label:a.io/*"`,
		"annotation:*":     `"annotation:*"`,
		"annotation:a_b/*": `"annotation:a_b/*"`,
		many.String():      "256 labels",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, want)
	}
}

// What is accepted must be valid to a server, and mean the same when it is written out again.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"", "labels,conditionTimes", "label:a/b,annotation:c.io/*\r\n", "annotation:/*", "label:\xff", ",,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if err != nil {
			return
		}
		p := s.Projection()
		_, err = record.ParseProjection(p)
		require.NoError(t, err)
		require.Subset(t, p.GetFields(), alwaysNamed)

		items := p.GetFields()
		for _, key := range p.GetLabelKeys() {
			items = append(items, "label:"+key)
		}
		for _, key := range p.GetAnnotationKeys() {
			if key != "*" {
				items = append(items, "annotation:"+key)
			}
		}
		again, err := Parse(strings.Join(items, ","))
		require.NoError(t, err)
		require.Equal(t, s, again)
	})
}
