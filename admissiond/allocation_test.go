package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	admissionv1 "github.com/nodewell-io/nodewell/proto/admission/v1"
	"github.com/nodewell-io/nodewell/tools/localcluster"
)

func (s *site) lostAtRestart(t require.TestingT) []*admissionv1.Pod {
	answer, err := s.api().CheckRestart(s.as(viewerToken), &admissionv1.CheckRestartRequest{NodeName: s.name})
	require.NoError(t, err)
	return answer.GetRejected()
}

// claim does what the scheduler does just before it binds a pod whose device comes from DRA.
func (s *site) claim(pod *corev1.Pod, resource corev1.ResourceName) {
	s.setStatus(pod, `{"extendedResourceClaimStatus": {"resourceClaimName": "claim",
		"requestMappings": [{"containerName": "main", "resourceName": "`+string(resource)+`", "requestName": "request"}]}}`)
	require.NotNil(s, s.get(s, pod.Name).Status.ExtendedResourceClaimStatus, "the API server has dropped the field")
}

func TestADeviceThatDRAProvidesIsNotTakenFromTheNode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// The Node lists two, so the scheduler's claim is all that lets these pods in.
	for name, resource := range map[string]corev1.ResourceName{"extended": "x.io/gpu", "class": "deviceclass.resource.kubernetes.io/gpu"} {
		pod := s.create(name, wants(resource, "3"))
		if name == "extended" {
			require.ErrorContains(t, s.bind(pod, metav1.DryRunAll), "OutOfx.io/gpu")
		}
		s.claim(pod, resource)
		require.NoError(t, s.bind(pod), name)
		s.runtime.Run(pod)
	}
	s.awaitStates(map[string]string{"extended": "ACTIVE", "class": "ACTIVE"})
	assert.Empty(t, s.lostAtRestart(t))
	assert.NoError(t, s.bind(s.create("plain", wants("x.io/gpu", "2"))))
}

// behindOnPods starts a gate whose watches of pods stop once freeze is called.
func (s *site) behindOnPods() (g *localcluster.Gate, freeze func()) {
	kubeconfig, err := clientcmd.LoadFromFile(theGate.Account.Kubeconfig)
	require.NoError(s, err)
	config, err := clientcmd.BuildConfigFromFlags("", theGate.Account.Kubeconfig)
	require.NoError(s, err)
	target, err := url.Parse(config.Host)
	require.NoError(s, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(config)
	require.NoError(s, err)
	var frozen atomic.Bool
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Request.URL.Path == "/api/v1/pods" && r.Request.URL.Query().Has("watch") {
			r.Body = freezable{r.Body, &frozen, r.Request.Context()}
		}
		return nil
	}
	server := httptest.NewServer(proxy)
	s.Cleanup(server.Close)
	for name := range kubeconfig.Clusters {
		kubeconfig.Clusters[name] = &clientcmdapi.Cluster{Server: server.URL}
	}
	path := filepath.Join(s.TempDir(), "kubeconfig")
	require.NoError(s, clientcmd.WriteToFile(*kubeconfig, path))
	return s.startGate(nodeMetadata, "--kubeconfig="+path), func() { frozen.Store(true) }
}

type freezable struct {
	io.ReadCloser

	frozen *atomic.Bool
	ctx    context.Context
}

func (f freezable) Read(p []byte) (int, error) {
	n, err := f.ReadCloser.Read(p)
	if f.frozen.Load() {
		<-f.ctx.Done()
	}
	return n, err
}

func TestABindingThatOutrunsItsDRAClaimIsNotRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	pod := s.create("pod", wants("x.io/gpu", "3"))
	g, freeze := s.behindOnPods()
	s.eventually(func(c *assert.CollectT) { assert.False(c, s.post(c, g, s.binding(pod)).Allowed) })
	freeze()
	s.claim(pod, "x.io/gpu")
	assert.True(t, s.post(t, g, s.binding(pod)).Allowed)
}

func TestADeferredResizeTakesNoRoom(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	growing := s.create("growing", s.preBound, wants("cpu", "300m"))
	s.runtime.Run(growing)
	s.runtime.Run(s.create("untouched", s.preBound, wants("cpu", "300m")))
	const allocated = `"containerStatuses": [{"name": "main", "state": {"running": {}},
		"allocatedResources": {"cpu": "300m"}, "resources": {"requests": {"cpu": "300m"}}}]`
	s.setStatus(growing, `{"phase": "Running", `+allocated+`}`)
	_, err := s.pods.Patch(t.Context(), "growing", types.StrategicMergePatchType,
		[]byte(`{"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "900m"}, "limits": {"cpu": "900m"}}}]}}`), metav1.PatchOptions{}, "resize")
	require.NoError(t, err)
	s.setStatus(growing, `{"conditions": [{"type": "PodResizePending", "status": "True", "reason": "Deferred"}]}`)
	s.create("later", s.preBound, wants("cpu", "0")) // The agent sees this after the resize.
	s.awaitStates(map[string]string{"growing": "ACTIVE", "untouched": "ACTIVE", "later": "ACTIVE"})

	assert.Empty(t, s.lostAtRestart(t))
	_, err = s.rehearse(s.pod("fits", s.preBound, ownedBy("ReplicaSet"), wants("cpu", "400m")))
	assert.NoError(t, err)
	_, err = s.rehearse(s.pod("too-big", s.preBound, ownedBy("ReplicaSet"), wants("cpu", "401m")))
	assert.ErrorContains(t, err, "used: 600")
}
