// Package nfd converts Node Feature Discovery's NodeFeatureRules.
package nfd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/nodewell-io/nodewell/nodelabeler/api/v1alpha1"
	"github.com/nodewell-io/nodewell/nodelabeler/rules"
	"github.com/nodewell-io/nodewell/services/textfile"
)

// Conversion is the rules that could be made, and a line on each thing left out.
type Conversion struct {
	Rules   []v1alpha1.NodeLabelRule
	Omitted []string
}

// object is a NodeFeatureRule, or a List of them as kubectl prints it.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     map[string]json.RawMessage
	Items    []object
}

// fields are those of one entry of spec.rules that have not been dealt with yet.
type fields map[string]json.RawMessage

var unconvertible = map[string]string{
	"labelsTemplate":    "templates are not supported; use from, regex, lookup or buckets",
	"varsTemplate":      "templates are not supported",
	"vars":              "there are no variables; a later rule can read an earlier one's labels",
	"annotations":       "rules set no annotations",
	"extendedResources": "rules set no extended resources",
}

// Read converts every document of a YAML or JSON stream.
func (c *Conversion) Read(r io.Reader) error {
	return textfile.EachDocument(r, func(document []byte) error {
		var o object
		err := json.Unmarshal(document, &o)
		if err == nil {
			c.object(o)
		}
		return err
	})
}

func (c *Conversion) object(o object) {
	switch o.Kind {
	case "List", "NodeFeatureRuleList":
		for _, item := range o.Items {
			c.object(item)
		}
	case "NodeFeatureRule":
		var entries []fields
		if err := fields(o.Spec).take("rules", &entries); err != nil || len(entries) == 0 {
			c.omit(o.Metadata.Name+": spec", cmp.Or(err, errors.New("it has no rules")))
		}
		c.omitRest(o.Metadata.Name+": spec", o.Spec)
		for i, entry := range entries {
			c.entry(o.Metadata.Name, i, entry)
		}
	default:
		c.omit(cmp.Or(o.Metadata.Name, "a document"), fmt.Errorf("its kind is %q, and not NodeFeatureRule", o.Kind))
	}
}

func (c *Conversion) entry(parent string, index int, entry fields) {
	where := fmt.Sprintf("%s: spec.rules[%d]", parent, index)
	var title string
	var labels map[string]string
	var spec v1alpha1.NodeLabelRuleSpec
	err := errors.Join(entry.take("name", &title), entry.take("labels", &labels), entry.take("taints", &spec.Taints),
		entry.take("matchFeatures", &spec.MatchFeatures), entry.take("matchAny", &spec.MatchAny))
	spec.Labels = c.labels(where, labels)
	// A field that we do not know may be a misspelt matcher. To leave out a matcher
	// would label more Nodes than before, so then the whole rule is left out.
	if !c.omitRest(where, entry) {
		err = cmp.Or(err, errors.New("it has an unknown field"))
	}
	if err = cmp.Or(err, checkSize(spec), check(spec)); err != nil {
		c.omit(where, fmt.Errorf("the whole rule is left out: %w", err))
	} else if len(spec.Labels)+len(spec.Taints) > 0 {
		spec.Priority = c.outrank(spec)
		c.Rules = append(c.Rules, v1alpha1.NodeLabelRule{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeLabelRule"},
			ObjectMeta: metav1.ObjectMeta{Name: c.name(parent, title)}, Spec: spec,
		})
	}
}

func (c *Conversion) labels(where string, labels map[string]string) map[string]v1alpha1.Label {
	converted := map[string]v1alpha1.Label{}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		key, value := rules.Qualify(name), labels[name]
		label := v1alpha1.Label{Value: new(v1alpha1.LabelValue(value))}
		if strings.HasPrefix(value, "@") {
			label = v1alpha1.Label{From: []v1alpha1.Source{v1alpha1.Source(value)}}
		}
		if err := check(v1alpha1.NodeLabelRuleSpec{Labels: map[string]v1alpha1.Label{key: label}}); err != nil {
			c.omit(where, err)
		} else {
			converted[key] = label
		}
	}
	return converted
}

// outrank keeps the winner of a contested key: there it is the last rule, and here
// the one with the highest priority.
func (c *Conversion) outrank(spec v1alpha1.NodeLabelRuleSpec) (priority int32) {
	for _, earlier := range c.Rules {
		for key := range spec.Labels {
			if _, contested := earlier.Spec.Labels[key]; contested {
				priority = max(priority, earlier.Spec.Priority+1)
			}
		}
	}
	return priority
}

func check(spec v1alpha1.NodeLabelRuleSpec) error {
	policy := rules.DefaultPolicy()
	policy.Taints = true
	err := rules.Compile([]v1alpha1.NodeLabelRule{{Spec: spec}}, policy).Invalid("")
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "spec."))
	}
	return nil
}

// checkSize holds a rule to the CRD's limits, so that kubectl takes whatever is printed.
func checkSize(spec v1alpha1.NodeLabelRuleSpec) (err error) {
	limit := func(what string, n, most int) {
		if n > most && err == nil {
			err = fmt.Errorf("it has %d %s, and a rule may have %d; split it", n, what, most)
		}
	}
	limit("labels", len(spec.Labels), 128)
	limit("taints", len(spec.Taints), 16)
	limit("terms in matchFeatures", len(spec.MatchFeatures), 16)
	limit("entries in matchAny", len(spec.MatchAny), 8)
	terms := slices.Clone(spec.MatchFeatures)
	for _, alternative := range spec.MatchAny {
		limit("terms in one entry of matchAny", len(alternative.MatchFeatures), 8)
		terms = append(terms, alternative.MatchFeatures...)
	}
	for _, term := range terms {
		limit("expressions in one term", len(term.MatchExpressions), 16)
		for _, x := range append(slices.Collect(maps.Values(term.MatchExpressions)), ptr.Deref(term.MatchName, v1alpha1.Expression{})) {
			limit("values in one expression", len(x.Value), 64)
			for _, value := range x.Value {
				limit("characters in one value", len(value), 128)
			}
		}
	}
	return err
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

func (c *Conversion) name(parent, title string) string {
	base := notInNames.ReplaceAllString(strings.ToLower(parent+"-"+title), "-")
	base = cmp.Or(strings.Trim(base[:min(len(base), 200)], "-"), "rule")
	name := base
	for n := 2; slices.ContainsFunc(c.Rules, func(r v1alpha1.NodeLabelRule) bool { return r.Name == name }); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}

func (f fields) take(name string, into any) error {
	raw, found := f[name]
	if delete(f, name); !found {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Type.Kind() == reflect.String {
		return fmt.Errorf("%s: a %s needs quotes", name, wrong.Value)
	} else if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// omitRest names the fields that are left, and reports whether it knew them all.
func (c *Conversion) omitRest(where string, rest fields) (known bool) {
	known = true
	for _, name := range slices.Sorted(maps.Keys(rest)) {
		reason, found := unconvertible[name]
		known = known && found
		if !found || !slices.Contains([]string{"null", `""`, "{}"}, string(rest[name])) {
			c.omit(where+"."+name, errors.New(cmp.Or(reason, "unknown field")))
		}
	}
	return known
}

func (c *Conversion) omit(where string, why error) {
	c.Omitted = append(c.Omitted, where+": "+strings.ReplaceAll(why.Error(), "\n", "; "))
}
