package hooks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/nodewell-io/nodewell/rayop/internal/ray"
)

// restoreDropped puts back the fields of worker groups that Kueue loses.
//
// Kueue admits and evicts a cluster with one patch that flips spec.suspend and
// replaces the list of groups, which it read into types older than labelRefs.
// Such a patch is told from a person's edit by flipping suspend, by having none of
// the newer fields anywhere, and by naming no field manager, as kubectl, Helm and
// server-side apply all do.
func restoreDropped(_ context.Context, req admission.Request) admission.Response {
	if req.Operation != admissionv1.Update || deliberate(req.Options.Raw) {
		return admission.Allowed("")
	}
	var old, now suspendable
	if err := errors.Join(json.Unmarshal(req.OldObject.Raw, &old), json.Unmarshal(req.Object.Raw, &now)); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	before, _ := old.cluster()
	after, path := now.cluster()
	return admission.Patched("", dropped(before, after, path)...)
}

// suspendable reads a RayCluster, a RayJob or a RayService.
type suspendable struct {
	Spec struct {
		rayv1.RayClusterSpec `json:",inline"`
		OfJob                *rayv1.RayClusterSpec `json:"rayClusterSpec"`
		OfService            *rayv1.RayClusterSpec `json:"rayClusterConfig"`
	} `json:"spec"`
}

// cluster returns the groups and the suspend field that Kueue writes, and the groups' place.
func (s *suspendable) cluster() (*rayv1.RayCluster, string) {
	switch spec := &s.Spec; {
	case spec.OfService != nil:
		return &rayv1.RayCluster{Spec: *spec.OfService}, "/spec/rayClusterConfig"
	case spec.OfJob != nil:
		spec.OfJob.Suspend = spec.Suspend
		return &rayv1.RayCluster{Spec: *spec.OfJob}, "/spec/rayClusterSpec"
	default:
		return &rayv1.RayCluster{Spec: spec.RayClusterSpec}, "/spec"
	}
}

func deliberate(rawOptions []byte) bool {
	var options metav1.UpdateOptions
	_ = json.Unmarshal(rawOptions, &options) // No options name no manager.
	return options.FieldManager != "" && !strings.HasPrefix(options.FieldManager, "kueue")
}

func dropped(old, c *rayv1.RayCluster, path string) (patch []jsonpatch.Operation) {
	flips := ptr.Deref(old.Spec.Suspend, false) != ptr.Deref(c.Spec.Suspend, false)
	if !flips || slices.ContainsFunc(c.Spec.WorkerGroupSpecs, func(g rayv1.WorkerGroupSpec) bool { return len(newerFields(&g)) > 0 }) {
		return nil
	}
	for i := range c.Spec.WorkerGroupSpecs {
		g := &c.Spec.WorkerGroupSpecs[i]
		before := ray.Group(old, g.GroupName)
		if before == nil {
			continue
		}
		restored := *before
		restored.ScaleStrategy.WorkersToDelete = g.ScaleStrategy.WorkersToDelete
		for _, f := range newerFields(&restored) {
			patch = append(patch, jsonpatch.NewOperation("add", fmt.Sprintf("%s/workerGroupSpecs/%d/%s", path, i, f.name), f.value))
		}
	}
	return patch
}

type groupField struct {
	name  string
	value any
}

// newerFields returns those of a group's fields that KubeRay 1.6 did not have.
func newerFields(g *rayv1.WorkerGroupSpec) (fields []groupField) {
	if len(g.LabelRefs) > 0 {
		fields = append(fields, groupField{"labelRefs", g.LabelRefs})
	}
	if ptr.Deref(g.Priority, 0) != 0 {
		fields = append(fields, groupField{"priority", g.Priority})
	}
	if len(g.ScaleStrategy.ScaleGate) > 0 {
		fields = append(fields, groupField{"scaleStrategy", g.ScaleStrategy})
	}
	return fields
}
