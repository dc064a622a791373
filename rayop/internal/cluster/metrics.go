package cluster

import (
	"strconv"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewell-io/nodewell/rayop/internal/loop"
	"github.com/nodewell-io/nodewell/rayop/internal/ray"
	"github.com/nodewell-io/nodewell/services/counter"
	"github.com/nodewell-io/nodewell/services/operator"
)

// The names and labels are KubeRay's, so that existing dashboards go on working.
var (
	clusterInfo        = loop.Series("kuberay_cluster_info", "Always 1, for each RayCluster.", "owner_kind")
	clusterProvisioned = loop.Series("kuberay_cluster_condition_provisioned", "Always 1; the label says whether the RayCluster is provisioned.", "condition")
	provisioningTime   = loop.Series("kuberay_cluster_provisioned_duration_seconds", "Time from a RayCluster's creation until it was last provisioned.")
)

func (r *Reconciler) export(op *operator.Operator) error {
	r.healed = counter.By(op.Metrics, "rayop_healed_workers_total", "Workers bound without their Node's labels and mended later.", "remedy", "patch", "delete")
	return loop.Export(r.loop, collect, clusterInfo, clusterProvisioned, provisioningTime)
}

func collect(c *rayv1.RayCluster, gauge loop.Gauge) {
	owner := ray.Origin(c)
	if owner == ray.KindCluster {
		owner = "None"
	}
	gauge(clusterInfo, 1, owner)

	condition := meta.FindStatusCondition(c.Status.Conditions, string(rayv1.RayClusterProvisioned))
	provisioned := condition != nil && condition.Status == metav1.ConditionTrue
	gauge(clusterProvisioned, 1, strconv.FormatBool(provisioned))
	if provisioned {
		gauge(provisioningTime, condition.LastTransitionTime.Sub(c.CreationTimestamp.Time).Seconds())
	}
}
