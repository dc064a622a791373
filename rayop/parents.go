package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/discovery"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/rayop/internal/cron"
	"github.com/nodewell-io/nodewell/rayop/internal/cronapi"
	"github.com/nodewell-io/nodewell/rayop/internal/dashboard"
	"github.com/nodewell-io/nodewell/rayop/internal/job"
	"github.com/nodewell-io/nodewell/rayop/internal/parent"
	"github.com/nodewell-io/nodewell/rayop/internal/serve"
	"github.com/nodewell-io/nodewell/services/daemon"
)

// parents runs the kinds that lead to RayClusters, each only if its CRD is installed.
type parents struct {
	dashboards dashboard.Options
	jobs       job.Options
	services   serve.Options
	installed  []parentKind
}

type parentKind struct {
	resource string
	// object is the type in the cache, and fields the type that the CRD should describe.
	object    client.Object
	fields    any
	transform toolscache.TransformFunc
	register  func(context.Context, *parent.Kit) error
}

func (p *parents) addFlags(f *pflag.FlagSet) {
	p.dashboards.AddFlags(f)
	p.jobs.AddFlags(f)
	p.services.AddFlags(f)
}

// discover finds the installed kinds, and adds them to caching.
func (p *parents) discover(ctx context.Context, d *daemon.Daemon, caching *cache.Options) error {
	api, err := discovery.NewDiscoveryClientForConfig(d.Kube)
	if err != nil {
		return err
	}
	var served metav1.APIResourceList
	if err := api.RESTClient().Get().AbsPath("/apis", rayv1.GroupVersion.String()).Do(ctx).Into(&served); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("connecting to the API server: %w", err)
	}
	for _, kind := range []parentKind{
		{"rayjobs", &rayv1.RayJob{}, &rayv1.RayJob{}, job.Transform, p.jobs.Register},
		{"rayservices", &rayv1.RayService{}, &rayv1.RayService{}, parent.Strip, p.services.Register},
		{"raycronjobs", cron.Object(), &cronapi.RayCronJob{}, parent.Strip, cron.Register},
	} {
		if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == kind.resource }) {
			d.Log.InfoContext(ctx, "A CRD is not installed; to use it, install it and restart rayop", "crd", kind.resource+".ray.io")
			continue
		}
		p.installed = append(p.installed, kind)
		caching.ByObject[kind.object] = cache.ByObject{Label: labels.Everything(), Transform: kind.transform}
	}
	return nil
}

func (p *parents) register(ctx context.Context, kit *parent.Kit) (err error) {
	op := kit.Operator
	if kit.Dashboards, err = dashboard.NewClient(p.dashboards, op.Kube, op.Manager.GetAPIReader()); err != nil {
		return err
	}
	errs := []error{kit.Init(ctx)}
	for _, kind := range p.installed {
		errs = append(errs, op.CheckCRD(ctx, rayv1.GroupVersion.WithResource(kind.resource), kind.fields), kind.register(ctx, kit))
	}
	return errors.Join(errs...)
}
