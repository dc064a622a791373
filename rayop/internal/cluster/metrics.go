package cluster

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/rayop/internal/ray"
	"github.com/nodewell-io/nodewell/services/counter"
	"github.com/nodewell-io/nodewell/services/operator"
)

// The names and labels are KubeRay's, so that existing dashboards go on working.
var (
	clusterInfo = prometheus.NewDesc("kuberay_cluster_info",
		"Always 1, for each RayCluster.", []string{"name", "namespace", "uid", "owner_kind"}, nil)
	clusterProvisioned = prometheus.NewDesc("kuberay_cluster_condition_provisioned",
		"Always 1; the label says whether the RayCluster is provisioned.", []string{"name", "namespace", "uid", "condition"}, nil)
	provisioningTime = prometheus.NewDesc("kuberay_cluster_provisioned_duration_seconds",
		"Time from a RayCluster's creation until it was last provisioned.", []string{"name", "namespace", "uid"}, nil)
)

// metrics reads the clusters' series from the cache at each scrape, so it keeps none.
type metrics struct {
	healed  *prometheus.CounterVec
	cache   client.Reader
	elected <-chan struct{}
}

func newMetrics(op *operator.Operator) *metrics {
	m := &metrics{
		cache: op.Manager.GetCache(), elected: op.Manager.Elected(),
		healed: counter.By(op.Metrics, "rayop_healed_workers_total", "Workers bound without their Node's labels and mended later.", "remedy", "patch", "delete"),
	}
	op.Metrics.MustRegister(m)
	return m
}

func (*metrics) Describe(out chan<- *prometheus.Desc) {
	out <- clusterInfo
	out <- clusterProvisioned
	out <- provisioningTime
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	select {
	case <-m.elected:
	default:
		return // A standby would double every count.
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var all rayv1.RayClusterList
	if err := m.cache.List(ctx, &all); err != nil {
		out <- prometheus.NewInvalidMetric(clusterInfo, err)
	}
	for i := range all.Items {
		collectCluster(out, &all.Items[i])
	}
}

func collectCluster(out chan<- prometheus.Metric, c *rayv1.RayCluster) {
	gauge := func(desc *prometheus.Desc, value float64, extra ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{c.Name, c.Namespace, string(c.UID)}, extra...)...)
	}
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
