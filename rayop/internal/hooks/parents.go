package hooks

import (
	"context"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// parents is the validator of RayJobs, RayServices and RayCronJobs.
func (v validator) parents(_ context.Context, req admission.Request) admission.Response {
	if !v.ours(req.Namespace) {
		return admission.Allowed("")
	}
	errs, err := v.rules.Parent(req.Kind.Kind, req.Object.Raw, req.OldObject.Raw)
	if err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	if len(errs) == 0 {
		return admission.Allowed("")
	}
	refusal := apierrors.NewInvalid(schema.GroupKind{Group: req.Kind.Group, Kind: req.Kind.Kind}, req.Name, errs).Status()
	return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &refusal}}
}
