package store

import (
	"hash/maphash"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/wire"
)

// View is which Nodes a caller sees, and what of each. The zero View sees all.
type View struct {
	// Selector, if not empty, must match a Node's labels.
	Selector labels.Requirements
	// Names, if not empty, must hold a Node's name. They are sorted and distinct.
	Names []string
	// Fields and LabelKeys mean what they do in nodemetadatav1.Projection.
	Fields    FieldSet
	LabelKeys sets.Set[string]
}

// FieldSet is a set of the fields of nodemetadatav1.Node.
type FieldSet uint32

// With returns the set with one more field.
func (s FieldSet) With(number protowire.Number) FieldSet { return s | 1<<number }

func (s FieldSet) has(number protowire.Number) bool { return s&(1<<number) != 0 }

// AlsoShow makes sure that these labels are shown, and hides nothing that was.
func (v *View) AlsoShow(labelKeys []string) {
	if len(v.LabelKeys) > 0 || !v.showsField(wire.NodeLabels) {
		v.LabelKeys = v.LabelKeys.Union(sets.New(labelKeys...))
	}
}

func (v *View) includesName(name string) bool {
	_, found := slices.BinarySearch(v.Names, name)
	return found || len(v.Names) == 0
}

func (v *View) matches(n node) bool {
	if !n.exists() {
		return false
	}
	for i := range v.Selector {
		if !v.Selector[i].Matches(n) {
			return false
		}
	}
	return true
}

func (v *View) showsField(number protowire.Number) bool {
	return v.Fields.has(number) || number == wire.NodeUID || (v.Fields == 0 && len(v.LabelKeys) == 0)
}

func (v *View) shows(f *fact) bool {
	if f.field() == wire.NodeLabels && len(v.LabelKeys) > 0 {
		return v.LabelKeys.Has(f.labelKey())
	}
	return v.showsField(f.field())
}

func (v *View) selectsOn(f *fact) bool {
	return slices.ContainsFunc(v.Selector, func(r labels.Requirement) bool { return r.Key() == f.labelKey() })
}

// mayNotice rules most watchers out of a change without reading the Node.
func (v *View) mayNotice(c change) bool {
	return v.includesName(c.after.name) &&
		(c.sweeping || slices.ContainsFunc(c.facts, func(f *fact) bool { return v.shows(f) || v.selectsOn(f) }))
}

// shown yields the encoded fields of n that the view shows, other than its name.
func (v *View) shown(n node) iter.Seq[string] {
	return func(yield func(string) bool) {
		for number, encoded := range n.record.ownFields() {
			if v.showsField(number) && !yield(encoded) {
				return
			}
		}
		for id := range n.record.ids() {
			if f := &n.table.facts[id]; v.shows(f) && !yield(f.encoded) {
				return
			}
		}
	}
}

// digest stands for what a view sees of a Node. It is zero if it sees nothing.
type digest uint64

var digestSeed = maphash.MakeSeed()

func (v *View) digest(n node) digest {
	if !v.matches(n) {
		return 0
	}
	// A sum, because the same facts can come back under other IDs, in another order.
	var sum uint64
	for encoded := range v.shown(n) {
		sum += maphash.String(digestSeed, encoded)
	}
	return digest(sum | 1)
}
