package main

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/nodewell-io/nodewell/nodecache/mirror"
	"github.com/nodewell-io/nodewell/tools/faultproxy"
	"github.com/nodewell-io/nodewell/tools/localcluster"
)

// What the mirror serves and refuses through nodeproxy is tested in tools/adoption.

const (
	// timeout bounds every wait. It is long because test machines are often overloaded.
	timeout = 2 * time.Minute
	// nodeReader is a role of the chart that may get, list and watch Nodes.
	nodeReader = "nodemetadata"
)

// All tests share these.
var (
	cluster *localcluster.Cluster
	replica *localcluster.Daemon
)

func TestMain(m *testing.M) {
	code, err := runTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

func runTests(m *testing.M) (code int, err error) {
	ctx := context.Background()
	if cluster, err = localcluster.Start(ctx, localcluster.Options{}); err != nil {
		return 1, err
	}
	defer cluster.Stop()
	if replica, err = cluster.StartNodeMetadata(ctx, "--record=full"); err != nil {
		return 1, err
	}
	return m.Run(), nil
}

// env is one test's sidecar. Its pod's account and one Node are named id.
type env struct {
	*testing.T

	id        string
	sidecar   *localcluster.NodeProxy
	apiServer *faultproxy.Proxy
	// program is a client of the kubeconfig that the sidecar wrote.
	program kubernetes.Interface
}

var envs atomic.Int32

func newEnv(t *testing.T, flags ...string) *env {
	t.Helper()
	t.Parallel()
	e := &env{T: t, id: fmt.Sprint("t", envs.Add(1))}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: e.id, Labels: map[string]string{"test": e.id}}}
	_, err := cluster.Client.CoreV1().Nodes().Create(t.Context(), node, metav1.CreateOptions{})
	require.NoError(t, err)
	e.apiServer, err = faultproxy.Start(cluster.APIServerAddress())
	require.NoError(t, err)
	t.Cleanup(e.apiServer.Close)
	account, err := cluster.Account(t.Context(), e.id, nodeReader)
	require.NoError(t, err)
	e.sidecar, err = cluster.StartNodeProxy(t.Context(), replica, account, e.apiServer.Address(), append([]string{"--sync-timeout=1h"}, flags...)...)
	require.NoError(t, err)
	t.Cleanup(func() {
		e.sidecar.Kill()
		if t.Failed() {
			t.Log(e.sidecar.Logs())
		}
	})
	e.program = kubernetes.NewForConfigOrDie(e.sidecar.Config)
	return e
}

// configWith leads through the sidecar with another token, or with none.
func (e *env) configWith(token string) *rest.Config {
	config := rest.AnonymousClientConfig(e.sidecar.Config)
	config.BearerToken = token
	return config
}

func (e *env) withToken(token string) kubernetes.Interface {
	return kubernetes.NewForConfigOrDie(e.configWith(token))
}

// caller returns another account, and its client through the sidecar.
func (e *env) caller(name string, roles ...string) (*localcluster.Account, kubernetes.Interface) {
	account, err := cluster.Account(e.Context(), e.id+"-"+name, roles...)
	require.NoError(e, err)
	token, err := account.Token(e.Context())
	require.NoError(e, err)
	return account, e.withToken(token)
}

// list asks for no version, which only the sidecar's mirror serves.
func (e *env) list(c kubernetes.Interface) (*corev1.NodeList, error) {
	return c.CoreV1().Nodes().List(e.Context(), metav1.ListOptions{LabelSelector: "test=" + e.id})
}

// awaitMirrored waits until a list gives a partial copy of the test's Node.
func (e *env) awaitMirrored(c kubernetes.Interface) (list *corev1.NodeList) {
	e.Helper()
	e.eventually(func(collect *assert.CollectT) {
		var err error
		list, err = e.list(c)
		require.NoError(collect, err)
		require.Len(collect, list.Items, 1)
		assert.Equal(collect, mirror.PartialCopy, list.Items[0].GenerateName)
	})
	return list
}

func (e *env) watch(c kubernetes.Interface, resourceVersion string) (watch.Interface, error) {
	w, err := c.CoreV1().Nodes().Watch(e.Context(), metav1.ListOptions{LabelSelector: "test=" + e.id, ResourceVersion: resourceVersion})
	if err == nil {
		e.Cleanup(w.Stop)
	}
	return w, err
}

// next returns the zero event if the watch has ended.
func (e *env) next(w watch.Interface) (event watch.Event) {
	e.Helper()
	select {
	case event = <-w.ResultChan():
	case <-time.After(timeout):
		require.FailNow(e, "no event came")
	}
	return event
}

func (e *env) setZone(zone string) {
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{"zone":%q}}}`, zone)
	_, err := cluster.Client.CoreV1().Nodes().Patch(e.Context(), e.id, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(e, err)
}

func (e *env) metric(name string, labels ...string) float64 {
	metrics, err := e.sidecar.Metrics(e.Context())
	assert.NoError(e, err)
	return metrics.Sum(name, labels...)
}

func (e *env) eventually(check func(c *assert.CollectT)) {
	e.Helper()
	require.EventuallyWithT(e, check, timeout, 50*time.Millisecond)
}
