package gate

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

// service gives one reply, or hangs if it has none.
type service struct {
	nodemetadatav1.NodeMetadataClient

	reply *nodemetadatav1.GetNodeResponse
}

func (s *service) GetNode(ctx context.Context, _ *nodemetadatav1.GetNodeRequest, _ ...grpc.CallOption) (*nodemetadatav1.GetNodeResponse, error) {
	if s.reply == nil {
		<-ctx.Done()
	}
	return s.reply, status.FromContextError(ctx.Err()).Err()
}

func TestAStaleNodeIsNotUsed(t *testing.T) {
	s := &service{reply: &nodemetadatav1.GetNodeResponse{Freshness: &nodemetadatav1.Freshness{Stale: true}}}
	_, err := (&nodes{service: s}).get(t.Context(), "a")
	assert.ErrorContains(t, err, "lost the API server")
}

func TestAHangCostsOneTimeoutAndIsThenForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := &service{}, time.Now()
		n := &nodes{service: s}
		for range 5 {
			_, err := n.get(t.Context(), "a")
			assert.Error(t, err)
		}
		assert.Equal(t, nodeTimeout, time.Since(began))

		s.reply = &nodemetadatav1.GetNodeResponse{}
		time.Sleep(hangMemory)
		_, err := n.get(t.Context(), "a")
		assert.NoError(t, err)
	})
}
