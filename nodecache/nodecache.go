// Package nodecache puts a controller-runtime program on Nodewell's shared Node cache,
// with one line:
//
//	mgr, err := ctrl.NewManager(nodecache.Use(config, options))
//
// Get, List, indexes, Watches and predicates on corev1.Node work as before. The manager's
// cache holds each Node packed, and builds an object for each read and each event. Other
// kinds are untouched.
//
// It is built on package [mirror], whose settings, outages and rules for writes apply
// here too. Without NODEWELL_ADDRESS it does nothing.
package nodecache

import (
	"net/http"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/nodewell-io/nodewell/nodecache/mirror"
)

// Use is [UseMirror] with the mirror that the environment describes, [mirror.Default].
// If its settings are malformed, NewManager fails with the reason.
func Use(config *rest.Config, options manager.Options) (*rest.Config, manager.Options) {
	return UseMirror(mirror.Default(), config, options)
}

// UseMirror returns a copy of config whose transport is wrapped by m, and options whose
// NewCache wraps any that was set. If m has no address it returns its arguments.
//
// A transform of Nodes runs on each object that is built, and so from several goroutines
// at once. If the cache's options have a NewInformer, Nodes still come from the mirror,
// but that informer stores them as whole objects.
func UseMirror(m *mirror.Mirror, config *rest.Config, options manager.Options) (*rest.Config, manager.Options) {
	if !m.Enabled() || config == nil {
		return config, options
	}
	config = rest.CopyConfig(config)
	config.Wrap(m.Wrap)
	// These take the place of the config's transport, and its guard on writes.
	options.Cache.HTTPClient = wrapClient(m, options.Cache.HTTPClient)
	options.Client.HTTPClient = wrapClient(m, options.Client.HTTPClient)

	next := options.NewCache
	if next == nil {
		next = cache.New
	}
	options.NewCache = func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		if err := m.Err(); err != nil {
			return nil, err
		}
		return newCache(next, config, options)
	}
	return config, options
}

func wrapClient(m *mirror.Mirror, client *http.Client) *http.Client {
	if client == nil {
		return nil
	}
	wrapped := *client
	if wrapped.Transport == nil {
		wrapped.Transport = http.DefaultTransport
	}
	wrapped.Transport = m.Wrap(wrapped.Transport)
	return &wrapped
}
