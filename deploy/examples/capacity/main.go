//go:build dev

// Capacity is an example of somebody else's controller-runtime controller, which one line
// puts on the shared cache. It prints how many GPUs can take pods in each zone, whenever
// that changes. "make demo" runs it with and without the line.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/nodewell-io/nodewell/nodecache"
)

type reconciler struct {
	client.Client

	printed string
}

func (r *reconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	var nodes corev1.NodeList
	if err := r.List(ctx, &nodes, client.HasLabels{"nvidia.com/gpu.present"}); err != nil {
		return ctrl.Result{}, err
	}
	if report := gpusByZone(nodes.Items); report != r.printed {
		fmt.Println("GPUs:", report)
		r.printed = report
	}
	return ctrl.Result{}, nil
}

func gpusByZone(nodes []corev1.Node) string {
	gpus := map[string]int64{}
	for _, node := range nodes {
		if !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, isReady) {
			gpus[node.Labels[corev1.LabelTopologyZone]] += node.Status.Allocatable.Name("nvidia.com/gpu", resource.DecimalSI).Value()
		}
	}
	var zones []string
	for _, zone := range slices.Sorted(maps.Keys(gpus)) {
		zones = append(zones, fmt.Sprintf("%s=%d", zone, gpus[zone]))
	}
	return strings.Join(zones, ",")
}

func isReady(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
}

func run(options ctrl.Options) error {
	config := ctrl.GetConfigOrDie()
	config, options = nodecache.Use(config, options)
	mgr, err := ctrl.NewManager(config, options)
	if err != nil {
		return err
	}
	recount := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request { return []ctrl.Request{{}} })
	if err := ctrl.NewControllerManagedBy(mgr).Named("capacity").Watches(&corev1.Node{}, recount).Complete(&reconciler{Client: mgr.GetClient()}); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}

func main() {
	options := ctrl.Options{Metrics: server.Options{BindAddress: "0"}}
	flag.StringVar(&options.PprofBindAddress, "pprof-bind-address", "", "where to serve profiles")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(options); err != nil {
		log.Fatal(err)
	}
}
