package validate

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// gangLabels ask one of KubeRay's scheduler plug-ins for a pod group or a queue.
var gangLabels = []string{
	"kai.scheduler/queue", "ray.io/priority-class-name", "ray.io/scheduler-name",
	"volcano.sh/queue-name", "yunikorn.apache.org/app-id", "yunikorn.apache.org/queue",
}

// unsupported refuses what rayop does not implement. Running such a cluster
// without the feature could leave it unencrypted or half scheduled.
func (v *checker) unsupported() {
	refuse := func(asked bool, path *field.Path, feature string) {
		v.forbidIf(asked, path, "rayop does not support "+feature)
	}
	spec := &v.c.Spec
	refuse(spec.TLSOptions != nil && ptr.Deref(spec.TLSOptions.Enabled, false), specPath.Child("tlsOptions"), "managed mutual TLS")
	refuse(spec.HistoryServerOptions != nil, specPath.Child("historyServerOptions"), "the history server's collector")
	if ft := spec.GcsFaultToleranceOptions; ft != nil && ft.ActivePassiveHeadOptions != nil {
		refuse(ptr.Deref(ft.ActivePassiveHeadOptions.Enabled, false), faultTolerancePath.Child("activePassiveHeadOptions"), "active-passive heads")
	}
	refuse(v.OpenShift && ptr.Deref(spec.HeadGroupSpec.EnableIngress, false), headPath.Child("enableIngress"), "OpenShift Routes")

	const gang, plugIns = "ray.io/gang-scheduling-enabled", "gang-scheduler plug-ins"
	labels := metadataPath.Child("labels")
	refuse(has(v.c.Labels, gang) && !strings.EqualFold(v.c.Labels[gang], "false"), labels.Key(gang), plugIns)
	for _, key := range gangLabels {
		refuse(has(v.c.Labels, key), labels.Key(key), plugIns)
	}
}
