package server

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
	"github.com/nodewell-io/nodewell/services/grpcauth"
	"github.com/nodewell-io/nodewell/services/nodemetadata/internal/store"
)

const (
	heartbeatInterval = 10 * time.Second
	// stallTimeout is long because flow control lets nothing through until a client
	// has read 64 KiB or so, and a stuck watcher costs little meanwhile.
	stallTimeout = 5 * time.Minute
)

var errStalled = status.Errorf(codes.ResourceExhausted, "the client has read too little for %v", stallTimeout)

// WatchNodes implements the service.
func (s *Server) WatchNodes(req *nodemetadatav1.WatchNodesRequest, stream nodemetadatav1.NodeMetadata_WatchNodesServer) error {
	view, err := watchView(req, s.keep)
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
	go sender{watcher, stream, end}.run(ctx, s.turns)
	<-ctx.Done()
	s.watchesEnded.WithLabelValues(endReason(context.Cause(ctx))).Inc()
	return toStatus(context.Cause(ctx))
}

// sender writes one watch's messages to its stream.
type sender struct {
	watcher *store.Watcher
	stream  nodemetadatav1.NodeMetadata_WatchNodesServer
	end     context.CancelCauseFunc
}

func (s sender) run(ctx context.Context, turns turns) {
	s.snapshot(ctx, turns)
	heartbeat := time.NewTimer(heartbeatInterval)
	defer heartbeat.Stop()
	for due := false; ctx.Err() == nil; {
		if msg := s.watcher.Next(due); msg != nil {
			s.send(msg)
			heartbeat.Reset(heartbeatInterval)
			due = false
			continue
		}
		select {
		case <-ctx.Done():
		case <-s.watcher.Ready():
		case <-heartbeat.C:
			due = true
		}
	}
}

// snapshot sends messages up to the synced marker. One that ends with its first
// message waits for no turn.
func (s sender) snapshot(ctx context.Context, turns turns) {
	release := func() {}
	defer func() { release() }()
	for sent := 0; ctx.Err() == nil; sent++ {
		if sent == 1 && s.watcher.Pause() {
			release = turns.take(ctx)
		}
		msg := s.watcher.Next(false)
		if msg.GetSnapshot() == nil {
			s.send(msg)
			return
		}
		slow := time.AfterFunc(slowSend, release)
		s.send(msg)
		slow.Stop()
	}
}

func (s sender) send(msg *nodemetadatav1.WatchNodesResponse) {
	defer time.AfterFunc(stallTimeout, func() { s.end(errStalled) }).Stop()
	if err := s.stream.Send(msg); err != nil {
		s.end(context.Canceled) // gRPC has closed the stream; the client will hear no more.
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
