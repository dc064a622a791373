package server

import (
	"cmp"
	"fmt"
	"strings"

	"google.golang.org/grpc/codes"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/record"
	"github.com/nodewell-io/nodewell/proto/nodemetadata/strip"
	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/store"
)

func projectionView(msg *nodemetadatav1.Projection, keep strip.Keep) (*store.View, error) {
	if err := cmp.Or(
		checkList("projection.fields", msg.GetFields(), maxKeys, checkField),
		checkList("projection.label_keys", msg.GetLabelKeys(), maxKeys, validation.IsQualifiedName),
		checkList("projection.annotation_keys", msg.GetAnnotationKeys(), maxKeys, checkAnnotationKey),
	); err != nil {
		return nil, err
	}
	p, err := record.ParseProjection(msg)
	if err := cmp.Or(err, checkKept(msg, keep)); err != nil {
		return nil, err
	}
	p.DefaultAnnotations(keep.Annotations)
	return &store.View{Projection: p}, nil
}

func checkField(name string) []string {
	if _, err := record.FieldNumber(name); err != nil {
		return []string{err.Error()}
	}
	return nil
}

func checkAnnotationKey(pattern string) []string {
	if pattern == "*" {
		return nil
	}
	return CheckAnnotationPattern(pattern)
}

// CheckAnnotationPattern returns what keeps a text from being a key or "PREFIX/*".
func CheckAnnotationPattern(pattern string) []string {
	pattern = strings.ToLower(pattern) // Kubernetes, too, checks annotation keys in lower case.
	if prefix, wildcard := strings.CutSuffix(pattern, "/*"); wildcard {
		return validation.IsDNS1123Subdomain(prefix)
	}
	return validation.IsQualifiedName(pattern)
}

// checkKept refuses what would come back empty, since a caller would take that for a
// fact about the Node.
func checkKept(msg *nodemetadatav1.Projection, keep strip.Keep) error {
	const full = "--record=full (the chart's adoption.enabled)"
	for i, name := range msg.GetFields() {
		if number, err := record.FieldNumber(name); err == nil && !keep.HasField(number) {
			return notKept(fmt.Sprintf("projection.fields[%d]", i), name, full)
		}
	}
	for i, pattern := range msg.GetAnnotationKeys() {
		if keep.HasAnnotations(pattern) {
			continue
		}
		flags := full
		if pattern != "*" {
			flags = "--keep-annotations=" + pattern + " or " + full
		}
		return notKept(fmt.Sprintf("projection.annotation_keys[%d]", i), pattern, flags)
	}
	return nil
}

func notKept(field, item, flags string) error {
	return &fieldError{codes.FailedPrecondition, field, fmt.Sprintf("%q is not kept; run nodemetadata with %s", item, flags)}
}
