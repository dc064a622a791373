package ray

import (
	"cmp"
	"encoding/json"
	"strings"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"

	"github.com/nodewell-io/nodewell/services/nodelabels"
)

// ParseLabelRef reads an entry of labelRefs. It reports false, and a key that no
// allowlist holds, unless the field path is metadata.labels['<key>'].
func ParseLabelRef(ref rayv1.LabelRef) (nodelabels.Ref, bool) {
	path := ref.ValueFrom.NodeRef.FieldPath
	key, opened := strings.CutPrefix(path, "metadata.labels['")
	key, closed := strings.CutSuffix(key, "']")
	if !opened || !closed {
		key = "fieldPath " + path
	}
	return nodelabels.Ref{Key: key, As: cmp.Or(ref.Name, key)}, opened && closed
}

// LabelRefs returns the Node labels that a group's workers receive.
func LabelRefs(g *rayv1.WorkerGroupSpec) []nodelabels.Ref {
	refs := make([]nodelabels.Ref, len(g.LabelRefs))
	for i, ref := range g.LabelRefs {
		refs[i], _ = ParseLabelRef(ref)
	}
	return refs
}

// EncodeLabels gives the value of [AnnotationNodeLabels]. Ray reads it as YAML,
// in which JSON's quotes keep a value such as 1 a string.
func EncodeLabels(labels map[string]string) string {
	encoded, _ := json.Marshal(labels) //nolint:errchkjson // A map of strings always encodes.
	return string(encoded)
}
