package server

import (
	"context"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
	"github.com/nodewell-io/nodewell/services/grpcauth"
	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/store"
)

const (
	heartbeatInterval = 10 * time.Second
	stallTimeout      = time.Minute
)

var errStalled = status.Errorf(codes.ResourceExhausted, "the client has read nothing for %v", stallTimeout)

// WatchNodes implements the service.
func (s *Server) WatchNodes(req *nodemetadatav1.WatchNodesRequest, stream nodemetadatav1.NodeMetadata_WatchNodesServer) error {
	view, err := selectionView(req)
	if err != nil {
		return toStatus(err)
	}
	caller := grpcauth.Caller(stream.Context()).Username
	if !s.watches.acquire(caller) {
		return status.Errorf(codes.ResourceExhausted, "a caller may have %d watches open", s.watches.limit)
	}
	defer s.watches.release(caller)
	watcher, err := s.store.Watch(view)
	if err != nil {
		return toStatus(err)
	}
	defer watcher.Close()

	// Nothing but the handler's return interrupts a Send that flow control has
	// blocked, so the handler must not be the one to call it.
	ctx, end := context.WithCancelCause(stream.Context())
	defer end(nil)
	go send(ctx, end, watcher, stream)
	<-ctx.Done()
	s.watchesEnded.WithLabelValues(endReason(context.Cause(ctx))).Inc()
	return toStatus(context.Cause(ctx))
}

func send(ctx context.Context, end context.CancelCauseFunc, watcher *store.Watcher, stream nodemetadatav1.NodeMetadata_WatchNodesServer) {
	heartbeat := time.NewTimer(heartbeatInterval)
	defer heartbeat.Stop()
	stall := time.AfterFunc(stallTimeout, func() { end(errStalled) })
	stall.Stop()

	for due := false; ctx.Err() == nil; {
		msg := watcher.Next(due)
		if due = false; msg == nil {
			select {
			case <-ctx.Done():
			case <-watcher.Ready():
			case <-heartbeat.C:
				due = true
			}
			continue
		}
		stall.Reset(stallTimeout)
		if err := stream.Send(msg); err != nil {
			end(context.Canceled) // gRPC has closed the stream; the client will hear no more.
		}
		stall.Stop()
		heartbeat.Reset(heartbeatInterval)
	}
}

func endReason(cause error) string {
	switch status.Code(cause) {
	case codes.ResourceExhausted:
		return "stalled"
	case codes.Unauthenticated, codes.PermissionDenied:
		return "refused"
	case codes.Unavailable:
		return "stopping"
	default:
		return "left"
	}
}

// watchQuota counts each caller's open watches.
type watchQuota struct {
	limit int

	mu   sync.Mutex
	open map[string]int
}

func (q *watchQuota) acquire(caller string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open[caller] >= q.limit {
		return false
	}
	q.open[caller]++
	return true
}

func (q *watchQuota) release(caller string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.open[caller]--; q.open[caller] == 0 {
		delete(q.open, caller)
	}
}
