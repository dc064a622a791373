package fake

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

const heartbeatInterval = 10 * time.Second

// watch is one stream, and what its client has been told.
type watch struct {
	stream       nodemetadatav1.NodeMetadata_WatchNodesServer
	view         *view
	everyVersion bool
	told         map[string]*nodemetadatav1.Node
	toldStale    bool
}

func (s service) WatchNodes(req *nodemetadatav1.WatchNodesRequest, stream nodemetadatav1.NodeMetadata_WatchNodesServer) error {
	now := s.server.now()
	v, err := newView(req.GetLabelSelector(), req.GetNames(), req.GetProjection())
	if err := cmp.Or(now.err, err); err != nil {
		return err
	}
	if req.GetEveryVersion() {
		v.showVersions()
	}
	w := &watch{stream: stream, view: v, everyVersion: req.GetEveryVersion()}
	for err = w.sendSnapshot(now); err == nil; {
		select {
		case <-stream.Context().Done():
			err = status.FromContextError(stream.Context().Err()).Err()
		case <-time.After(heartbeatInterval):
			err = w.sendHeartbeat(now)
		case <-now.replaced:
			now = s.server.now()
			err = w.sendChanges(now)
		}
	}
	return err
}

func (w *watch) sendSnapshot(now state) error {
	changes, err := w.changes(now)
	if err != nil {
		return err
	}
	for nodes := range slices.Chunk(changes.GetUpdated(), 100) {
		event := &nodemetadatav1.WatchNodesResponse_Snapshot{Snapshot: &nodemetadatav1.Snapshot{Nodes: nodes}}
		if err := w.send(now, &nodemetadatav1.WatchNodesResponse{Event: event}); err != nil {
			return err
		}
	}
	return w.send(now, &nodemetadatav1.WatchNodesResponse{Event: &nodemetadatav1.WatchNodesResponse_Synced{Synced: &nodemetadatav1.Synced{}}})
}

func (w *watch) sendChanges(now state) error {
	changes, err := w.changes(now)
	switch {
	case now.err != nil || err != nil:
		return cmp.Or(now.err, err)
	case len(changes.GetUpdated())+len(changes.GetRemoved()) > 0:
		return w.send(now, &nodemetadatav1.WatchNodesResponse{Event: &nodemetadatav1.WatchNodesResponse_Changes{Changes: changes}})
	case now.stale != w.toldStale:
		return w.sendHeartbeat(now)
	}
	return nil
}

func (w *watch) sendHeartbeat(now state) error {
	return w.send(now, &nodemetadatav1.WatchNodesResponse{Event: &nodemetadatav1.WatchNodesResponse_Heartbeat{Heartbeat: &nodemetadatav1.Heartbeat{}}})
}

func (w *watch) send(now state, msg *nodemetadatav1.WatchNodesResponse) error {
	msg.Freshness, w.toldStale = now.freshness(), now.stale
	return w.stream.Send(msg)
}

// changes returns how now differs from what the client was told, and counts that as told.
func (w *watch) changes(now state) (*nodemetadatav1.Changes, error) {
	nodes, err := w.view.list(now, "")
	changes, before := &nodemetadatav1.Changes{}, w.told
	w.told = map[string]*nodemetadatav1.Node{}
	for _, node := range nodes {
		compared := proto.CloneOf(node)
		if !w.everyVersion {
			compared.ResourceVersion = ""
		}
		if !proto.Equal(before[node.GetName()], compared) {
			changes.Updated = append(changes.Updated, node)
		}
		w.told[node.GetName()] = compared
		delete(before, node.GetName())
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		changes.Removed = append(changes.Removed, &nodemetadatav1.Removal{Name: name, StillExists: now.nodes[name] != nil})
	}
	return changes, err
}
