// Package guard recognises the writes that would damage a Node, because they were made
// from a copy that shows only a part of it.
package guard

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/nodewell-io/nodewell/nodecache/internal/shape"
	"github.com/nodewell-io/nodewell/proto/nodemetadata/wire"
)

type kind int

const (
	// An object may be merged into by any patch.
	object kind = iota
	// A keyedList may be merged into by a strategic patch.
	keyedList
	// An atomicList is replaced by any patch that names it.
	atomicList
)

// Partial is a field that copies show only in part, with those inside it of which the same is true.
type Partial struct {
	kind   kind
	fields map[string]*Partial
	// blankTimes says of a whole Node that it shows conditions without their transition times.
	blankTimes bool
}

// For returns what is partial in a Node of that shape.
func For(s *shape.Shape) *Partial {
	metadata, spec := map[string]*Partial{}, map[string]*Partial{}
	status := map[string]*Partial{
		"nodeInfo": {}, "conditions": {kind: keyedList}, "addresses": {kind: keyedList},
		"images": {kind: atomicList}, "volumesInUse": {kind: atomicList}, "volumesAttached": {kind: atomicList},
		"runtimeHandlers": {kind: atomicList}, "declaredFeatures": {kind: atomicList},
	}
	unlessShown := func(field protowire.Number, parent map[string]*Partial, name string, k kind) {
		if !s.Has(field) {
			parent[name] = &Partial{kind: k}
		}
	}
	unlessShown(wire.NodeLabels, metadata, "labels", object)
	unlessShown(wire.NodeAnnotations, metadata, "annotations", object)
	unlessShown(wire.NodeOwners, metadata, "ownerReferences", keyedList)
	unlessShown(wire.NodePodCIDRs, spec, "podCIDRs", keyedList)
	unlessShown(wire.NodeCapacity, status, "capacity", object)
	unlessShown(wire.NodeAllocatable, status, "allocatable", object)
	return &Partial{
		fields:     map[string]*Partial{"metadata": {fields: metadata}, "spec": {fields: spec}, "status": {fields: status}},
		blankTimes: s.Has(wire.NodeConditions) && !s.Has(wire.NodeConditionTimes),
	}
}

// ReplacedBy returns the path of a partial field that a patch would replace or delete,
// such as ".metadata.labels", or "" if there is none. A patch that is malformed is
// left for the API server to refuse.
func (p *Partial) ReplacedBy(patchType types.PatchType, patch []byte) string {
	if patchType == types.ApplyPatchType {
		patch, _ = yaml.ToJSON(patch)
	}
	decoder := json.NewDecoder(bytes.NewReader(patch))
	decoder.UseNumber() // A number too large for a float must not hide the rest.
	var value any
	if decoder.Decode(&value) != nil {
		return ""
	}
	switch patchType {
	case types.MergePatchType:
		return p.replacedByMerge("", value, false)
	case types.StrategicMergePatchType:
		return cmp.Or(p.replacedByMerge("", value, true), p.erasedTime(value))
	case types.ApplyPatchType: // It merges maps and keyed lists, even when they are null.
		return p.erasedTime(value)
	case types.JSONPatchType:
		operations, _ := value.([]any)
		return p.replacedByOperations(operations)
	default:
		return ""
	}
}

func (p *Partial) replacedByMerge(path string, value any, strategic bool) string {
	if items, isList := value.([]any); isList && strategic && p.kind == keyedList && !slices.ContainsFunc(items, replacesList) {
		return ""
	}
	fields, isObject := value.(map[string]any)
	if !isObject || p.kind != object || (strategic && replacesObject(fields)) {
		return cmp.Or(path, ".")
	}
	for _, name := range slices.Sorted(maps.Keys(p.fields)) {
		if inner, named := fields[name]; named {
			if replaced := p.fields[name].replacedByMerge(path+"."+name, inner, strategic); replaced != "" {
				return replaced
			}
		}
	}
	return ""
}

// erasedTime finds a copy's condition that is sent whole. Its blank transition time is
// encoded as null, which erases the real one even where conditions are merged by type.
func (p *Partial) erasedTime(patch any) string {
	node, _ := patch.(map[string]any)
	status, _ := node["status"].(map[string]any)
	conditions, _ := status["conditions"].([]any)
	// A patch computed from two copies has this key, and sends only new conditions whole.
	_, computed := status["$setElementOrder/conditions"]
	if p.blankTimes && !computed && slices.ContainsFunc(conditions, nullsTime) {
		return ".status.conditions[].lastTransitionTime"
	}
	return ""
}

func nullsTime(condition any) bool {
	fields, _ := condition.(map[string]any)
	time, named := fields["lastTransitionTime"]
	return named && time == nil
}

// replacesObject finds the directives of a strategic patch that drop the keys it does not name.
func replacesObject(fields map[string]any) bool {
	_, retains := fields["$retainKeys"]
	return retains || fields["$patch"] == "replace" || fields["$patch"] == "delete"
}

func replacesList(item any) bool {
	fields, _ := item.(map[string]any)
	return fields["$patch"] == "replace"
}

func (p *Partial) replacedByOperations(operations []any) string {
	for _, operation := range operations {
		fields, _ := operation.(map[string]any)
		op, _ := fields["op"].(string)
		if op == "test" {
			continue
		}
		replaced := p.replacedAt(fields["path"], op == "add" || op == "copy" || op == "move")
		if op == "move" {
			replaced = cmp.Or(replaced, p.replacedAt(fields["from"], false))
		}
		if replaced != "" {
			return replaced
		}
	}
	return ""
}

// replacedAt checks a JSON pointer. Adding at a field that exists replaces it. Of a
// partial list only the end is safe, since a copy's indexes are not the Node's.
func (p *Partial) replacedAt(pointer any, adds bool) string {
	text, isText := pointer.(string)
	if !isText {
		return ""
	}
	path, steps := "", strings.Split(text, "/")[1:]
	for len(steps) > 0 && p.kind == object {
		if p = p.fields[steps[0]]; p == nil {
			return ""
		}
		path, steps = path+"."+steps[0], steps[1:]
	}
	if adds && slices.Equal(steps, []string{"-"}) {
		return ""
	}
	return cmp.Or(path, ".")
}
