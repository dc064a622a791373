package client

import (
	"context"
	"time"

	nodemetadatav1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

const (
	// replicaProbes is how many calls it takes to meet each of a usual number of replicas.
	replicaProbes       = 3
	replicaProbeTimeout = 2 * time.Second
)

// findsCurrentReplica reports whether a new watch could do better than a stale one. While
// the API server is down none can, and a watcher that left its stream might not be
// admitted again. It asks with a watch, since that may be all that the caller's role allows.
func (c *Client) findsCurrentReplica(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, replicaProbeTimeout)
	defer cancel()
	for range replicaProbes {
		stream, err := c.WatchNodes(ctx, &nodemetadatav1.WatchNodesRequest{Names: []string{"freshness.nodewell.io"}})
		if err != nil {
			continue
		}
		if msg, err := stream.Recv(); err == nil && !msg.GetFreshness().GetStale() {
			return true
		}
	}
	return false
}
