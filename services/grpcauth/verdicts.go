package grpcauth

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	reviewTimeout = 5 * time.Second
	// refusalTTL is short so that a newly bound role works almost at once.
	refusalTTL = 2 * time.Second
)

// verdicts caches what the API server decided, and merges concurrent reviews.
type verdicts struct {
	ttl     time.Duration
	limit   int
	cache   atomic.Pointer[cache.Expiring]
	flights singleflight.Group
}

type verdict struct {
	user *Identity
	err  error
}

func newVerdicts(ttl time.Duration, limit int) *verdicts {
	c := &verdicts{ttl: ttl, limit: limit}
	c.cache.Store(cache.NewExpiring())
	return c
}

// add starts afresh at the limit, which costs each caller one review. An LRU cache would
// spare them that, but would fill up with the expired verdicts of rotated tokens.
func (c *verdicts) add(key string, v verdict, ttl time.Duration) {
	if c.cache.Load().Len() >= c.limit {
		c.cache.Store(cache.NewExpiring())
	}
	c.cache.Load().Set(key, v, ttl)
}

func (c *verdicts) get(ctx context.Context, key string, review func(context.Context) (*Identity, error)) (*Identity, error) {
	if cached, found := c.cache.Load().Get(key); found {
		return cached.(verdict).user, cached.(verdict).err
	}
	flight := c.flights.DoChan(key, func() (any, error) {
		// Others may be waiting on this review when its first caller gives up.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
		defer cancel()
		user, err := review(ctx)
		switch {
		case err == nil:
			c.add(key, verdict{user: user}, c.ttl)
		case isRefusal(err):
			c.add(key, verdict{err: err}, min(refusalTTL, c.ttl))
		}
		return user, err
	})
	select {
	case result := <-flight:
		return result.Val.(*Identity), result.Err
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	}
}
