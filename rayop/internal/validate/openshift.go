package validate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// DetectOpenShift sets r.OpenShift by whether the API server has Routes.
func (r *Rules) DetectOpenShift(mapper meta.RESTMapper) error {
	_, err := mapper.RESTMapping(schema.GroupKind{Group: "route.openshift.io", Kind: "Route"}, "v1")
	if err != nil && !meta.IsNoMatchError(err) {
		return fmt.Errorf("looking for OpenShift's Routes: %w", err)
	}
	r.OpenShift = err == nil
	return nil
}
