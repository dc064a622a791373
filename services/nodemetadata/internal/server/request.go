package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/store"
)

// The limits that the .proto file states.
const (
	maxNames         = 1000
	maxKeys          = 256
	maxSelectorBytes = 16 << 10
	maxSelectorTerms = 32
	// maxItemBytes is the longest label key, and so of any name, key or field.
	maxItemBytes = 317
)

var nodeFields = (&nodemetadatav1.Node{}).ProtoReflect().Descriptor().Fields()

// fieldError is a fault in one field of a request.
type fieldError struct {
	field, problem string
}

func (e *fieldError) Error() string { return e.field + ": " + e.problem }

// invalid cuts the problem short, since it may quote the request and has to fit in
// a header.
func invalid(field, format string, args ...any) error {
	return &fieldError{field, fmt.Sprintf("%.1000s", fmt.Sprintf(format, args...))}
}

func getView(req *nodemetadatav1.GetNodeRequest) (*store.View, error) {
	view, err := projectionView(req.GetProjection())
	if err := cmp.Or(
		checkItem("name", req.GetName(), validation.IsDNS1123Subdomain),
		checkList("required_labels", req.GetRequiredLabels(), maxKeys, validation.IsQualifiedName),
		err,
	); err != nil {
		return nil, err
	}
	view.AlsoShow(req.GetRequiredLabels())
	return view, nil
}

// selection is what list and watch requests have in common.
type selection interface {
	GetLabelSelector() string
	GetNames() []string
	GetProjection() *nodemetadatav1.Projection
}

func selectionView(req selection) (*store.View, error) {
	view, err := projectionView(req.GetProjection())
	if err := cmp.Or(err, checkList("names", req.GetNames(), maxNames, validation.IsDNS1123Subdomain)); err != nil {
		return nil, err
	}
	view.Names = slices.Compact(slices.Sorted(slices.Values(req.GetNames())))
	view.Selector, err = parseSelector(req.GetLabelSelector())
	return view, err
}

func parseSelector(text string) (labels.Requirements, error) {
	if len(text) > maxSelectorBytes {
		return nil, invalid("label_selector", "%d bytes is over the limit of %d", len(text), maxSelectorBytes)
	}
	if strings.ContainsRune(text, 0) { // Kubernetes' parser would take it for the end.
		return nil, invalid("label_selector", "holds a NUL character")
	}
	terms, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, invalid("label_selector", "%v", err)
	}
	if len(terms) > maxSelectorTerms {
		return nil, invalid("label_selector", "%d terms is over the limit of %d", len(terms), maxSelectorTerms)
	}
	return terms, nil
}

func projectionView(p *nodemetadatav1.Projection) (*store.View, error) {
	if err := cmp.Or(
		checkList("projection.fields", p.GetFields(), maxKeys, checkField),
		checkList("projection.label_keys", p.GetLabelKeys(), maxKeys, validation.IsQualifiedName),
	); err != nil {
		return nil, err
	}
	view := &store.View{LabelKeys: sets.New(p.GetLabelKeys()...)}
	for _, name := range p.GetFields() {
		view.Fields = view.Fields.With(nodeField(name).Number())
	}
	return view, nil
}

func nodeField(name string) protoreflect.FieldDescriptor {
	return cmp.Or(nodeFields.ByTextName(name), nodeFields.ByJSONName(name))
}

func checkField(name string) []string {
	if nodeField(name) != nil {
		return nil
	}
	known := make([]string, nodeFields.Len())
	for i := range known {
		known[i] = nodeFields.Get(i).TextName()
	}
	return []string{"a Node's fields are " + strings.Join(known, ", ")}
}

func checkList(field string, items []string, limit int, check func(string) []string) error {
	if len(items) > limit {
		return invalid(field, "%d items is over the limit of %d", len(items), limit)
	}
	for i, item := range items {
		if problem := itemProblem(item, check); problem != "" {
			return invalid(fmt.Sprintf("%s[%d]", field, i), "%s", problem)
		}
	}
	return nil
}

func checkItem(field, item string, check func(string) []string) error {
	if problem := itemProblem(item, check); problem != "" {
		return invalid(field, "%s", problem)
	}
	return nil
}

func itemProblem(item string, check func(string) []string) string {
	switch {
	case item == "":
		return "must not be empty"
	case len(item) > maxItemBytes:
		return fmt.Sprintf("%d bytes is too long", len(item))
	}
	if problems := check(item); len(problems) > 0 {
		return fmt.Sprintf("%q is not valid: %s", item, problems[0])
	}
	return ""
}
