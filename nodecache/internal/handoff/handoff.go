// Package handoff lets the cache take a mirror's answer packed, in place of a body.
//
// The cache still makes each request through controller-runtime's own client. So the
// selectors, the credentials and the decision to serve or pass on are the transport's,
// and are not worked out a second time.
package handoff

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nodewell-io/nodewell/nodecache/internal/store"
)

// Watch calls send with each batch of events until the watch ends, ctx ends or send
// fails. It returns the error for a last event, if any. It must be called once.
type Watch func(ctx context.Context, send func([]store.Event) error) *apierrors.StatusError

// Answer is what a mirror served. If a field is set, the response's body has no Nodes.
type Answer struct {
	List  *store.List
	Watch Watch
}

type key struct{}

// Ask returns a context for one request, and the Answer that a mirror will fill in.
func Ask(ctx context.Context) (context.Context, *Answer) {
	answer := &Answer{}
	return context.WithValue(ctx, key{}, answer), answer
}

// Asked returns the request's Answer, or nil if it wants a body.
func Asked(ctx context.Context) *Answer {
	answer, _ := ctx.Value(key{}).(*Answer)
	return answer
}
