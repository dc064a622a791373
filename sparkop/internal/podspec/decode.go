package podspec

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/json"
)

// Decode reads an embedded Kubernetes value, strictly, since the API server has
// not checked it. An absent one leaves into as it is.
func Decode(field string, raw *runtime.RawExtension, into any) error {
	if raw == nil || len(raw.Raw) == 0 {
		return nil
	}
	var untyped any
	if err := json.UnmarshalCaseSensitivePreserveInts(raw.Raw, &untyped); err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	if err := checkQuantities(field, untyped, false); err != nil {
		return err
	}
	strict, err := json.UnmarshalStrict(raw.Raw, into)
	if err := errors.Join(append(strict, err)...); err != nil {
		return fmt.Errorf("%s: %w", field, err)
	}
	return nil
}

// quantityFields are those under which pods, claims and autoscalers hold quantities.
var quantityFields = []string{"requests", "limits", "overhead", "sizeLimit", "divisor", "target", "capacity", "allocatedResources"}

// costly matches what takes minutes and gigabytes to parse as a quantity, such as 1e-999999999.
var costly = regexp.MustCompile(`^\s*[-+]?[0-9.]*([eE][-+]?[0-9]{3}|[0-9.]{64})`)

func checkQuantities(path string, value any, quantities bool) error {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			if err := checkQuantities(path+"."+key, child, quantities || slices.Contains(quantityFields, key)); err != nil {
				return err
			}
		}
	case []any:
		for i, child := range value {
			if err := checkQuantities(fmt.Sprintf("%s[%d]", path, i), child, quantities); err != nil {
				return err
			}
		}
	case string:
		if quantities && costly.MatchString(value) {
			return fmt.Errorf("%s: %.32q has too many digits for a quantity", path, value)
		}
	}
	return nil
}

// DecodeMetadata reads the metadata of an object that must stay in its owner's namespace.
func DecodeMetadata(field string, raw *runtime.RawExtension, namespace string) (metav1.ObjectMeta, error) {
	var m metav1.ObjectMeta
	err := Decode(field, raw, &m)
	switch {
	case m.Namespace != "" && m.Namespace != namespace:
		err = fmt.Errorf("%s.namespace: must be empty or %q", field, namespace)
	case len(m.OwnerReferences) > 0:
		err = fmt.Errorf("%s.ownerReferences: the operator sets these", field)
	}
	return metav1.ObjectMeta{Name: m.Name, Namespace: namespace, Labels: m.Labels, Annotations: m.Annotations, Finalizers: m.Finalizers}, err
}
