package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/strip"
	"github.com/nodewell-io/nodewell/services/counter"
	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/store"
)

const (
	// watchTimeout has the server end each watch. A cluster in which nothing is
	// written sends no bookmarks, so this is then its only sign of life.
	watchTimeout = 100 * time.Second
	maxSilence   = watchTimeout + 20*time.Second
	probeTimeout = 15 * time.Second
)

// Follower keeps a store level with the API server.
//
// client-go's Reflector would do this, but it gathers every Node of a list before
// handing any over, which makes the start-up peak several times the cache. It also
// retries refused connections in silence, and we must say when we are stale.
//
// Any failure leads to a new list and never to a resumed watch. With one watcher
// that is cheap, and a consistent list proves that the store has caught up, even
// after etcd was restored to an earlier revision.
type Follower struct {
	api      *API
	store    *store.Store
	stripper *strip.Stripper
	log      *slog.Logger
	lists    *prometheus.CounterVec
	failures prometheus.Counter
}

// NewFollower returns a Follower that is to be the store's only writer.
func NewFollower(api *API, s *store.Store, log *slog.Logger, registerer prometheus.Registerer) *Follower {
	return &Follower{
		api: api, store: s, stripper: strip.New(api.keep), log: log,
		lists: counter.By(registerer, "nodemetadata_upstream_lists_total", "Complete lists of Nodes.", "method", "stream", "pages"),
		failures: promauto.With(registerer).NewCounter(prometheus.CounterOpts{
			Name: "nodemetadata_upstream_failures_total", Help: "Failed lists and watches of Nodes.",
		}),
	}
}

// Run follows the API server until ctx ends.
func (f *Follower) Run(ctx context.Context) {
	delay := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Jitter: 0.5, Steps: 6, Cap: 10 * time.Second}.
		DelayWithReset(clock.RealClock{}, 2*time.Minute)
	_ = delay.Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		if err := f.follow(ctx); ctx.Err() == nil {
			f.store.MarkStale()
			f.failures.Inc()
			f.log.WarnContext(ctx, "Lost track of Nodes; listing them again", "error", err)
		}
		return false, nil
	})
}

func (f *Follower) follow(ctx context.Context) error {
	version, err := f.list(ctx)
	if err != nil {
		return fmt.Errorf("listing Nodes: %w", err)
	}
	for {
		f.store.MarkCurrent(version)
		if version, err = f.watch(ctx, version); err != nil {
			return fmt.Errorf("watching Nodes: %w", err)
		}
	}
}

// watch applies one watch's events, and returns the version to go on from.
func (f *Follower) watch(ctx context.Context, from string) (string, error) {
	version, started := from, time.Now()
	request := f.api.nodes().Param("resourceVersion", from).Param("timeoutSeconds", strconv.Itoa(int(watchTimeout.Seconds())))
	for e, err := range events(ctx, request) {
		if err == nil {
			version, err = f.apply(e)
		}
		if err != nil {
			return "", err
		}
	}
	switch {
	case version != from:
		return version, nil
	case time.Since(started) < time.Second:
		return "", errors.New("the API server ended the watch at once")
	default:
		return version, f.probe(ctx)
	}
}

// probe tells a quiet cluster from an API server that is cut off from etcd. Both end
// their watches with nothing sent, but only the first can make a consistent read.
func (f *Follower) probe(ctx context.Context) error {
	return f.api.nodes().Param("limit", "1").Timeout(probeTimeout).Do(ctx).Error()
}

func (f *Follower) apply(e event) (version string, err error) {
	if e.kind == watch.Bookmark {
		bookmark, err := e.bookmark()
		if err == nil {
			f.store.MarkCurrent(bookmark.ResourceVersion)
		}
		return bookmark.ResourceVersion, err
	}
	node, err := f.stripper.Strip(e.object)
	if err != nil {
		return "", err
	}
	if e.kind == watch.Deleted {
		f.store.Delete(node.Name, node.ResourceVersion)
	} else {
		err = f.store.Put(node, node.ResourceVersion)
	}
	return node.ResourceVersion, err
}
