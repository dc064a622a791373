package validate

import (
	"slices"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/nodewell-io/nodewell/rayop/internal/ray"
)

func (v *checker) labelRefs(path *field.Path, g *rayv1.WorkerGroupSpec) {
	v.forbidIf(ray.KeepsCommand(v.c, &g.Template), path,
		"needs rayop to write the command: remove `ray start` from the Ray container, and the annotation "+ray.AnnotationOverwriteCommand)
	v.forbidIf(ray.Env(&g.Template.Spec.Containers[0], ray.EnvNodeLabels) != nil, path, "may not be set beside the variable "+ray.EnvNodeLabels)
	v.forbidIf(has(g.Template.Annotations, ray.AnnotationNodeLabels), path, "may not be set beside the annotation "+ray.AnnotationNodeLabels)
	for _, key := range []string{"labels", "labels-file"} {
		v.forbidIf(has(g.RayStartParams, key), path, "may not be set beside rayStartParams."+key)
	}
	v.needsRay("2.45.0", path)

	inService := v.refsInService(g)
	v.forbidIf(!v.Webhooks && !inService, path, "needs rayop's webhooks, which are off: start it with --webhook-cert-dir")
	seen := sets.New[string]()
	for i, entry := range g.LabelRefs {
		v.labelRef(path.Index(i), entry, g, inService, seen)
	}
}

func (v *checker) refsInService(g *rayv1.WorkerGroupSpec) bool {
	if v.accepted == nil {
		return false
	}
	old := ray.Group(v.accepted, g.GroupName)
	return old != nil && slices.Equal(old.LabelRefs, g.LabelRefs)
}

func (v *checker) labelRef(path *field.Path, entry rayv1.LabelRef, g *rayv1.WorkerGroupSpec, inService bool, seen sets.Set[string]) {
	source, fieldPath := path.Child("valueFrom", "nodeRef", "fieldPath"), entry.ValueFrom.NodeRef.FieldPath
	ref, ok := ray.ParseLabelRef(entry)
	if !ok {
		v.invalid(source, fieldPath, "must have the form metadata.labels['<key>']")
		return
	}
	if problems := content.IsLabelKey(ref.Key); len(problems) > 0 {
		v.invalid(source, fieldPath, problems...)
		return
	}
	v.forbidIf(!inService && !v.Allowed.Allows(ref.Key), source, "the Node label "+ref.Key+" is not in rayop's --allowed-node-labels")
	v.invalid(path.Child("name"), ref.As, content.IsLabelKey(ref.As)...)
	v.forbidIf(has(g.Labels, ref.As), path, ref.As+" is also in the group's labels")
	if seen.Has(ref.As) {
		v.add(field.Duplicate(path, ref.As))
	}
	seen.Insert(ref.As)
}
