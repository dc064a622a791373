package nodecache_test

import (
	"context"
	"log"

	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/nodewell-io/nodewell/nodecache"
)

func ExampleUse() {
	mgr, err := ctrl.NewManager(nodecache.Use(ctrl.GetConfigOrDie(), ctrl.Options{})) // The one line.
	if err != nil {
		log.Fatal(err)
	}
	err = ctrl.NewControllerManagedBy(mgr).For(&corev1.Node{}).Complete(
		reconcile.Func(func(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
			var node corev1.Node
			if err := mgr.GetClient().Get(ctx, request.NamespacedName, &node); err != nil {
				return ctrl.Result{}, client.IgnoreNotFound(err)
			}
			log.Println(node.Name, "is in", node.Labels[corev1.LabelTopologyZone])
			return ctrl.Result{}, nil
		}))
	if err != nil {
		log.Fatal(err)
	}
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}
