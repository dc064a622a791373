package grpcauth

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/cache"
)

const (
	maxVerdicts   = 8192
	reviewTimeout = 5 * time.Second
	// refusalTTL is short so that a newly bound role works almost at once.
	refusalTTL = 2 * time.Second
)

// verdicts caches what the API server decided, and merges concurrent reviews.
type verdicts struct {
	ttl     time.Duration
	cache   *cache.LRUExpireCache
	flights singleflight.Group
}

type verdict struct {
	user *authenticationv1.UserInfo
	err  error
}

func newVerdicts(ttl time.Duration) *verdicts {
	return &verdicts{ttl: ttl, cache: cache.NewLRUExpireCache(maxVerdicts)}
}

func (c *verdicts) get(ctx context.Context, key string, review func(context.Context) (*authenticationv1.UserInfo, error)) (*authenticationv1.UserInfo, error) {
	if cached, found := c.cache.Get(key); found {
		return cached.(verdict).user, cached.(verdict).err
	}
	flight := c.flights.DoChan(key, func() (any, error) {
		// Others may be waiting on this review when its first caller gives up.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reviewTimeout)
		defer cancel()
		user, err := review(ctx)
		switch {
		case err == nil:
			c.cache.Add(key, verdict{user: user}, c.ttl)
		case isRefusal(err):
			c.cache.Add(key, verdict{err: err}, min(refusalTTL, c.ttl))
		}
		return user, err
	})
	select {
	case result := <-flight:
		return result.Val.(*authenticationv1.UserInfo), result.Err
	case <-ctx.Done():
		return nil, status.FromContextError(ctx.Err()).Err()
	}
}
