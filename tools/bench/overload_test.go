//go:build bench

package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/client"
	v1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
	"github.com/nodewell-io/nodewell/tools/fleet"
	"github.com/nodewell-io/nodewell/tools/localcluster"
)

const (
	mebibyte = 1 << 20
	// chartLimit is nodemetadata's memory limit in the chart.
	chartLimit = 1280 * mebibyte
)

// overload is one replica, an account that crowds it, and another that reads Nodes.
type overload struct {
	cluster *localcluster.Cluster
	nodes   int
	crowd   *localcluster.Account
	cache   nodeCache
	daemon  *localcluster.Daemon
}

// TestOverload measures a replica under one account's crowd, with the chart's memory limit.
// NODES sets the size of the fleet, and AGENTS that of the DaemonSet.
func TestOverload(t *testing.T) {
	o := overload{cluster: localcluster.ForTest(t, localcluster.Options{}), nodes: size(t, "NODES", 5000)}
	require.NoError(t, fleet.HalfGPU.Create(t.Context(), o.cluster.Client.CoreV1().Nodes(), o.nodes))
	o.crowd = must(o.cluster.Account(t.Context(), "crowd", "reader"))(t)
	t.Setenv("GOMEMLIMIT", strconv.Itoa(chartLimit))
	for _, part := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"stuck-on-10-connections", func(t *testing.T) { o.stuck(t, 10, 128) }},
		{"stuck-on-1000-connections", func(t *testing.T) { o.stuck(t, 1000, 256) }},
		{"daemonset", o.daemonSet},
	} {
		t.Run(part.name, func(t *testing.T) {
			o.cache, o.daemon = startNodeMetadata(t, o.cluster)
			t.Cleanup(o.cache.Kill)
			part.run(t)
		})
	}
}

// stuck opens 1,000 watches of whole Nodes that are never read, and 300 lists at once.
func (o *overload) stuck(t *testing.T, connections int, maxMiB float64) {
	const watchers, lists = 1000, 300
	ctx, stopReading := o.asCrowd(t), o.readMeanwhile(t)
	pods := make([]v1.NodeMetadataClient, connections)
	for i := range pods {
		pods[i] = o.pod(t, i)
	}
	for i := range watchers {
		must(pods[i%connections].WatchNodes(ctx, &v1.WatchNodesRequest{}))(t)
	}
	require.Eventually(t, func() bool { // A stuck one is charged for a message, beside its call.
		return o.metric(t, "nodewell_grpc_held_bytes") > float64(watchers*56<<10+connections*84<<10)
	}, 5*time.Minute, 100*time.Millisecond, "the watchers are not stuck")
	start := time.Now()
	var calls sync.WaitGroup
	for i := range lists {
		calls.Go(func() {
			for req := (&v1.ListNodesRequest{}); ; {
				page, err := pods[i%connections].ListNodes(ctx, req)
				if req.PageToken = page.GetNextPageToken(); !assert.NoError(t, err) || req.GetPageToken() == "" {
					return
				}
			}
		})
	}
	calls.Wait()
	took, latencies := time.Since(start), stopReading()
	require.Equal(t, float64(watchers), o.metric(t, "nodemetadata_watchers"))

	o.report(t, fmt.Sprintf("%d lists and %d stuck watchers, on %d connections", lists, watchers, connections), took, latencies)
	atMost(t, "peak RSS, MiB", o.cache.usage().peakRSS/mebibyte, maxMiB)
	atMost(t, "another account's GetNode, ms, 99th percentile", percentile(latencies, 0.99).Seconds()*1000, 50)
}

// daemonSet starts watchers of three labels together, each with its own address,
// connection and token.
func (o *overload) daemonSet(t *testing.T) {
	agents := make([]context.Context, size(t, "AGENTS", 5000))
	for i := range agents {
		agents[i] = o.asCrowd(t) //nolint:fatcontext // Each comes from the test's context.
	}
	start, stopReading := time.Now(), o.readMeanwhile(t)
	var retries atomic.Int64
	var synced sync.WaitGroup
	for i, ctx := range agents {
		pod := o.pod(t, i)
		synced.Go(func() {
			for syncAndFollow(ctx, pod) != nil && assert.Less(t, time.Since(start), 20*time.Minute) {
				retries.Add(1)
				time.Sleep(time.Second + rand.N(4*time.Second))
			}
		})
	}
	synced.Wait()
	took, latencies := time.Since(start), stopReading()
	require.Equal(t, float64(len(agents)), o.metric(t, "nodemetadata_watchers"))

	o.report(t, fmt.Sprintf("%d watchers of three labels, after %d retries", len(agents), retries.Load()), took, latencies)
	atMost(t, "refusals", o.metric(t, "nodewell_grpc_refusals_total"), 0)
	atMost(t, "peak RSS, of the chart's limit", o.cache.usage().peakRSS/chartLimit, 1)
}

func syncAndFollow(ctx context.Context, pod v1.NodeMetadataClient) error {
	stream, err := pod.WatchNodes(ctx, &v1.WatchNodesRequest{Projection: &v1.Projection{LabelKeys: threeLabels}})
	for msg := (*v1.WatchNodesResponse)(nil); err == nil && msg.GetSynced() == nil; {
		msg, err = stream.Recv()
	}
	if err == nil {
		go func() {
			for stream.RecvMsg(&v1.WatchNodesResponse{}) == nil {
			}
		}()
	}
	return err
}

func (o *overload) asCrowd(t *testing.T) context.Context {
	return metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+must(o.crowd.Token(t.Context(), client.Audience))(t))
}

// pod connects as the Go client does, with a watch of the replica's health, from an address of its own.
func (o *overload) pod(t *testing.T, i int) v1.NodeMetadataClient {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 1, byte(i/250), byte(1+i%250))}}
	conn := must(grpc.NewClient(o.daemon.Address,
		grpc.WithTransportCredentials(must(credentials.NewClientTLSFromFile(o.cluster.CAFile, ""))(t)),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			return dialer.DialContext(ctx, "tcp", address)
		}),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}], "healthCheckConfig": {"serviceName": ""}}`),
		grpc.WithStaticStreamWindowSize(256<<10), grpc.WithStaticConnWindowSize(1<<20),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(skipNodes{encoding.GetCodecV2("proto")})),
	))(t)
	t.Cleanup(func() { _ = conn.Close() })
	return v1.NewNodeMetadataClient(conn)
}

// skipNodes leaves the Nodes of a page or a snapshot undecoded. A real crowd would
// decode them on other machines than the replica's.
type skipNodes struct {
	encoding.CodecV2
}

func (skipNodes) Unmarshal(data mem.BufferSlice, v any) error {
	whole := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer whole.Free()
	var rest []byte
	for encoded := whole.ReadOnlyData(); len(encoded) > 0; {
		number, _, n := protowire.ConsumeField(encoded)
		if n < 0 {
			return protowire.ParseError(n)
		}
		if number != 1 {
			rest = append(rest, encoded[:n]...)
		}
		encoded = encoded[n:]
	}
	return proto.Unmarshal(rest, v.(proto.Message))
}

// readMeanwhile has another account call GetNode until stop, which returns the latencies.
func (o *overload) readMeanwhile(t *testing.T) (stop func() []time.Duration) {
	nodes := dialNodeMetadata(t, o.cluster, o.daemon.Address)
	get := func() time.Duration {
		start := time.Now()
		_, err := nodes.GetNode(t.Context(), &v1.GetNodeRequest{Name: fleet.Name(rand.N(o.nodes))})
		assert.NoError(t, err)
		return time.Since(start)
	}
	get()
	result := make(chan []time.Duration)
	go func() {
		for latencies := []time.Duration{get()}; t.Context().Err() == nil; latencies = append(latencies, get()) {
			select {
			case result <- latencies:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	}()
	return func() []time.Duration { return <-result }
}

func (o *overload) metric(t *testing.T, name string) float64 {
	return must(o.daemon.Metrics(t.Context()))(t).Sum(name)
}

func (o *overload) report(t *testing.T, title string, took time.Duration, latencies []time.Duration) {
	table(fmt.Sprintf("%s; %d Nodes", title, o.nodes),
		fmt.Sprintf("all served after\t%v", took.Round(time.Millisecond)),
		fmt.Sprintf("peak RSS\t%.0f MiB", o.cache.usage().peakRSS/mebibyte),
		fmt.Sprintf("charged to callers at the end\t%.0f MiB", o.metric(t, "nodewell_grpc_held_bytes")/mebibyte),
		fmt.Sprintf("stacks and live heap at the end\t%.0f + %.0f MiB", o.metric(t, "go_memstats_stack_inuse_bytes")/mebibyte, liveHeap(t, o.cache.pprof)/mebibyte),
		fmt.Sprintf("another account's %d calls of GetNode: median, 99th percentile\t%v, %v", len(latencies), percentile(latencies, 0.5), percentile(latencies, 0.99)))
}
