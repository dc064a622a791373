package cleanup

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	rayapi "github.com/nodewell-io/nodewell/rayop/api"
	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
	"github.com/nodewell-io/nodewell/tools/kubectl-nodewell/internal/cluster"
)

// The components that leave something behind. Each name is also a field manager's.
const (
	admissiond  = "admissiond"
	nodelabeler = "nodelabeler"
	rayop       = "rayop"
	sparkop     = "sparkop"
)

// A sign shows that a program which minds a component's taints or finalizers is there.
type sign struct {
	component, program string
	// selector matches its Deployment and its pods.
	selector string
	// lease, if not empty, finds it even outside the cluster.
	lease string
}

func own(component, lease string) sign {
	return sign{component, component, cluster.PartOf + "," + cluster.NameLabel + "=" + component, lease}
}

// KubeRay and the Apache operator use the same finalizers, and may have taken over.
var signs = []sign{
	own(admissiond, ""), own(nodelabeler, "nodelabeler.nodewell.io"), own(rayop, "rayop.nodewell.io"), own(sparkop, "sparkop.nodewell.io"),
	{rayop, "KubeRay", labels.FormatLabels(rayapi.KubeRayPods), rayapi.KubeRayLease},
	{sparkop, "the Apache Spark operator", cluster.NameLabel + "=" + sparkv1.OperatorName + ",app.kubernetes.io/component=operator-deployment", ""},
}

// findPresent looks in every namespace, whatever is left of the installation.
func findPresent(ctx context.Context, c *cluster.Cluster) (map[string]string, error) {
	present := map[string]string{}
	for _, s := range signs {
		if present[s.component] != "" {
			continue
		}
		evidence, err := s.find(ctx, c)
		if err != nil {
			return nil, err
		}
		if evidence != "" {
			present[s.component] = s.program + " has the " + evidence
		}
	}
	return present, nil
}

// find counts a Deployment with no pods, which may be scaled up again, and a pod that is stopping.
func (s sign) find(ctx context.Context, c *cluster.Cluster) (evidence string, err error) {
	name := func(kind string, object metav1.Object) string {
		return fmt.Sprintf("%s %s/%s", kind, object.GetNamespace(), object.GetName())
	}
	deployments, err := c.Core.AppsV1().Deployments("").List(ctx, metav1.ListOptions{LabelSelector: s.selector})
	if err != nil {
		return "", err
	} else if len(deployments.Items) > 0 {
		return name("Deployment", &deployments.Items[0]), nil
	}
	// Version 0 is served from the API server's memory, and spares etcd a scan of every pod.
	pods, err := c.Core.CoreV1().Pods("").List(ctx, metav1.ListOptions{LabelSelector: s.selector, FieldSelector: cluster.NotEnded, ResourceVersion: "0"})
	switch {
	case err != nil:
		return "", err
	case len(pods.Items) > 0:
		return name("pod", &pods.Items[0]), nil
	case s.lease == "":
		return "", nil
	}
	leases, err := c.Core.CoordinationV1().Leases("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + s.lease})
	if err != nil {
		return "", err
	}
	for i := range leases.Items {
		if held(&leases.Items[i].Spec, time.Now()) {
			return name("Lease", &leases.Items[i]), nil
		}
	}
	return "", nil
}

// held allows for a clock that differs from the holder's.
func held(lease *coordinationv1.LeaseSpec, now time.Time) bool {
	const skew = 15 * time.Second
	life := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	return ptr.Deref(lease.HolderIdentity, "") != "" && lease.RenewTime != nil && now.Before(lease.RenewTime.Add(life+skew))
}
