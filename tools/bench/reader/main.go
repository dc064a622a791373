//go:build dev

// Reader is the benchmarks' stand-in for somebody else's controller: a controller-runtime
// manager with a Node informer and one handler. Once synced, it serves /stats, /read and
// /debug/pprof.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"log/slog"
	"net/http"
	_ "net/http/pprof" // For the benchmark to read the heap.
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/nodewell-io/nodewell/nodecache"
	"github.com/nodewell-io/nodewell/nodecache/mirror"
)

func main() {
	front := flag.String("front", "stock", "stock, transform, narrow-transform, transport or cache")
	listen := flag.String("listen", "127.0.0.1:0", "the address to serve on")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))

	started := cpu()
	mgr := newManager(*front)
	var seen counters
	follow(context.Background(), mgr, &seen)
	syncCPU := cpu() - started

	http.HandleFunc("/stats", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, map[string]any{"CPU": cpu(), "SyncCPU": syncCPU, "Added": seen.added.Load(), "Cordons": seen.cordons.Load(), "Others": seen.others.Load()})
	})
	http.Handle("/read", reads{mgr.GetClient()})
	check(http.ListenAndServe(*listen, nil))
}

func newManager(front string) ctrl.Manager {
	config, options := ctrl.GetConfigOrDie(), ctrl.Options{Metrics: server.Options{BindAddress: "0"}}
	switch front {
	case "stock":
	case "transform":
		options.Cache.DefaultTransform = transform(keepForKueue)
	case "narrow-transform":
		options.Cache.DefaultTransform = transform(keepNarrow)
	case "transport":
		config.Wrap(mirror.Wrap)
	case "cache":
		config, options = nodecache.Use(config, options)
	default:
		log.Fatalf("unknown front %q", front)
	}
	mgr, err := ctrl.NewManager(config, options)
	check(err)
	return mgr
}

// counters divide the handler's events: additions, updates that cordon or uncordon, and all others.
type counters struct{ added, cordons, others atomic.Int64 }

func (c *counters) OnAdd(any, bool) { c.added.Add(1) }
func (c *counters) OnDelete(any)    { c.others.Add(1) }

func (c *counters) OnUpdate(before, after any) {
	if before.(*corev1.Node).Spec.Unschedulable != after.(*corev1.Node).Spec.Unschedulable {
		c.cordons.Add(1)
	} else {
		c.others.Add(1)
	}
}

// follow returns once the handler has had every Node.
func follow(ctx context.Context, mgr ctrl.Manager, handler toolscache.ResourceEventHandler) {
	informer, err := mgr.GetCache().GetInformer(ctx, &corev1.Node{})
	check(err)
	registration, err := informer.AddEventHandler(handler)
	check(err)
	go func() { check(mgr.Start(ctx)) }()
	toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced)
}

// cpu is all that the process has used, the collector included. /proc gives only hundredths of a second.
func cpu() time.Duration {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func reply(w http.ResponseWriter, fields map[string]any) { check(json.NewEncoder(w).Encode(fields)) }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
