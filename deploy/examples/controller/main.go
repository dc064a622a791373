//go:build dev

// Controller is an example of somebody else's controller-runtime controller that
// follows Nodes through NodeMetadata. It logs each Node's zone, and has neither a
// Node informer nor access to Nodes.
package main

import (
	"context"
	"flag"
	"log"
	"log/slog"

	"github.com/go-logr/logr"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/client"
	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

const zoneLabel = "topology.kubernetes.io/zone"

var zoneOnly = &nodemetadatav1.Projection{LabelKeys: []string{zoneLabel}}

// zoneChanges queues a Node when it appears, changes zone or goes. The Watcher brings
// WaitForSync, so the controller reconciles nothing before the first snapshot is complete.
type zoneChanges struct{ *client.Watcher }

func newZoneChanges(nodes *client.Client) source.SyncingSource {
	return zoneChanges{nodes.NewWatcher(&nodemetadatav1.WatchNodesRequest{Projection: zoneOnly})}
}

func (z zoneChanges) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
	go func() {
		err := z.Run(ctx, func(c client.Change) {
			queue.Add(ctrl.Request{NamespacedName: types.NamespacedName{Name: c.Name}})
		})
		if err != nil {
			log.Fatal(err) // Only an invalid request gets here; Run retries the rest.
		}
	}()
	return nil
}

func reportZone(nodes *client.Client) reconcile.Func {
	return func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
		resp, err := nodes.GetNode(ctx, &nodemetadatav1.GetNodeRequest{Name: req.Name, Projection: zoneOnly})
		switch {
		case status.Code(err) == codes.NotFound:
			slog.InfoContext(ctx, "Node is gone", "node", req.Name)
		case err != nil:
			return ctrl.Result{}, err
		default:
			slog.InfoContext(ctx, "Node is in a zone", "node", req.Name, "zone", resp.GetNode().GetLabels()[zoneLabel])
		}
		return ctrl.Result{}, nil
	}
}

func run(options client.Options) error {
	nodes, err := client.Dial(options)
	if err != nil {
		return err
	}
	defer nodes.Close()
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: server.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	if err := ctrl.NewControllerManagedBy(mgr).Named("zones").WatchesRawSource(newZoneChanges(nodes)).Complete(reportZone(nodes)); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}

func main() {
	var options client.Options
	flag.StringVar(&options.Address, "address", "nodemetadata.nodewell-system.svc:9090", "NodeMetadata's address")
	flag.StringVar(&options.CAFile, "ca-file", "/var/run/secrets/nodewell.io/ca.crt", "Nodewell's CA")
	flag.StringVar(&options.TokenFile, "token-file", "/var/run/secrets/nodewell.io/token", "a token for the audience "+client.Audience)
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(options); err != nil {
		log.Fatal(err)
	}
}
