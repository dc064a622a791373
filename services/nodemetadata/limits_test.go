package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/client"
	v1 "github.com/nodewell-io/nodewell/proto/nodemetadata/v1"
)

// createBulkyNodes makes a megabyte of records, and returns their names.
func createBulkyNodes(t *testing.T, prefix string) (names []string) {
	for i := range 100 {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
			Name: fmt.Sprint(prefix, i), Annotations: map[string]string{"nodewell.io/bulk": strings.Repeat("x", 10<<10)},
		}}
		_, err := cluster.Client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
		require.NoError(t, err)
		names = append(names, node.Name)
	}
	t.Cleanup(func() { // Other tests list every Node.
		for _, name := range names {
			assert.NoError(t, cluster.Client.CoreV1().Nodes().Delete(context.WithoutCancel(t.Context()), name, metav1.DeleteOptions{}))
		}
	})
	return names
}

// narrow is a client whose streams take in 64 KiB before they are read.
func narrow(t *testing.T, address string) v1.NodeMetadataClient {
	transport, err := credentials.NewClientTLSFromFile(cluster.CAFile, "")
	require.NoError(t, err)
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(transport), grpc.WithStaticStreamWindowSize(64<<10))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return v1.NewNodeMetadataClient(conn)
}

func TestListsWaitAndStuckWatchersHoldOneMessageEach(t *testing.T) {
	const watchers, lists = 300, 40
	names := createBulkyNodes(t, "bulky-")
	daemon := start(t, cluster)
	ctx, leave := context.WithCancel(bearing(t.Context(), token(t, account(t, "crowd", "reader"), client.Audience)))
	defer leave()
	nodes := narrow(t, daemon.Address)
	for range watchers {
		_, err := nodes.WatchNodes(ctx, &v1.WatchNodesRequest{})
		require.NoError(t, err)
	}
	require.Eventually(t, func() bool { return metric(t, daemon, "nodemetadata_watchers") == watchers }, patience, tick)

	var calls sync.WaitGroup
	for range lists {
		calls.Go(func() {
			page, err := nodes.ListNodes(ctx, &v1.ListNodesRequest{Names: names})
			assert.NoError(t, err)
			assert.Len(t, page.GetNodes(), len(names))
		})
	}
	watch(t, dial(t, cluster, daemon.Address), &v1.WatchNodesRequest{})
	calls.Wait()
	assert.Less(t, metric(t, daemon, "go_memstats_heap_alloc_bytes"), 48<<20)
	assert.Zero(t, metric(t, daemon, "nodewell_grpc_refusals_total"))

	leave()
	require.Eventually(t, func() bool { return metric(t, daemon, "nodewell_grpc_held_bytes") < 1<<20 }, 2*patience, tick)
}

func TestAGreedyAccountLeavesRoomForAnother(t *testing.T) {
	createNode(t, cluster, "contested", nil)
	t.Setenv("GOMEMLIMIT", "128MiB")
	daemon := start(t, cluster)
	greedy, nodes := bearing(t.Context(), token(t, account(t, "hoarder", "reader"), client.Audience)), narrow(t, daemon.Address)
	var err error
	for open := 0; err == nil; open++ {
		require.Less(t, open, 1000, "nothing limits watches")
		var stream v1.NodeMetadata_WatchNodesClient
		if stream, err = nodes.WatchNodes(greedy, &v1.WatchNodesRequest{Names: []string{"contested"}}); err == nil {
			_, err = stream.Recv()
		}
	}
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))
	assert.ErrorContains(t, err, "memory limit")
	assert.Equal(t, 1, metric(t, daemon, "nodewell_grpc_refusals_total"))
	_, err = narrow(t, daemon.Address).GetNode(greedy, &v1.GetNodeRequest{Name: "contested"})
	assert.Equal(t, codes.ResourceExhausted, status.Code(err), "a new connection is no way round")

	other := dial(t, cluster, daemon.Address)
	watch(t, other, &v1.WatchNodesRequest{Names: []string{"contested"}})
	_, err = other.ListNodes(t.Context(), &v1.ListNodesRequest{Names: []string{"contested"}})
	assert.NoError(t, err)
}

// Once its connection has aged, a client has two: the old one with its watch of Nodes,
// and a new one with a watch of the replica's health.
func TestTheChartsLimitHoldsAClientOnEachNode(t *testing.T) {
	const clients, connectionsEach = 5000, 2
	encoded, err := os.ReadFile("../../deploy/chart/values.yaml")
	require.NoError(t, err)
	var values struct {
		Nodemetadata struct{ Resources corev1.ResourceRequirements }
	}
	require.NoError(t, yaml.Unmarshal(encoded, &values))

	daemon := start(t, cluster)
	ctx := bearing(t.Context(), token(t, account(t, "daemonset", "reader"), client.Audience))
	for range connectionsEach {
		stream, err := narrow(t, daemon.Address).WatchNodes(ctx, &v1.WatchNodesRequest{Names: []string{"absent"}})
		require.NoError(t, err)
		_, err = stream.Recv()
		require.NoError(t, err)
	}
	forOneAccount := callerBytes(int(values.Nodemetadata.Resources.Limits.Memory().Value())) / 8 * 7
	assert.LessOrEqual(t, clients*metric(t, daemon, "nodewell_grpc_held_bytes"), forOneAccount)
}
