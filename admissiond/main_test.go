package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	review "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/nodewell-io/nodewell/admissiond/internal/gate"
	admissionv1 "github.com/nodewell-io/nodewell/proto/admission/v1"
	"github.com/nodewell-io/nodewell/tools/fakenode"
	"github.com/nodewell-io/nodewell/tools/localcluster"
)

// The tests share a control plane with a scheduler, and a gate that it calls. Each
// has a namespace and a Node of its own, and plays that Node's kubelet.
var (
	cluster      *localcluster.Cluster
	admission    *localcluster.Admission
	nodeMetadata *localcluster.Daemon
	theGate      *localcluster.Gate
	viewerToken  string
)

// patient keeps a loaded machine from making the gate fail open.
const patient = "--agent-timeout=2s"

func TestMain(m *testing.M) {
	var err error
	if cluster, err = localcluster.Start(context.Background(), localcluster.Options{
		Scheduler: true, APIServerFlags: []string{"--feature-gates=DRAExtendedResource=true"},
	}); err != nil {
		log.Fatal(err)
	}
	code := 1
	if err := startGate(context.Background()); err != nil {
		log.Print(err)
	} else {
		code = m.Run()
	}
	cluster.Stop()
	os.Exit(code)
}

func startGate(ctx context.Context) (err error) {
	if admission, err = cluster.NewAdmission(); err != nil {
		return err
	}
	if nodeMetadata, err = cluster.StartNodeMetadata(ctx); err != nil {
		return err
	}
	if theGate, err = admission.StartGate(ctx, nodeMetadata, patient); err != nil {
		return err
	}
	viewer, err := cluster.Account(ctx, "viewer", "admission-viewer")
	if err != nil {
		return err
	}
	if viewerToken, err = viewer.Token(ctx, gate.Audience); err != nil {
		return err
	}
	// In a fleet of this size, every test's Node may be tainted at once.
	if err := admission.Publish(ctx, theGate.APIAddress, strings.Fields(strings.Repeat("unused ", 1000))...); err != nil {
		return err
	}
	return cluster.RegisterWebhooks(ctx, theGate.Daemon)
}

// A site is a namespace and a Node of one name. The Node has one core.
type site struct {
	*testing.T

	name    string
	pods    typedcorev1.PodInterface
	runtime *fakenode.Node
	agent   *localcluster.Daemon
}

var sites atomic.Int32

func newBareSite(t *testing.T) *site {
	cluster.ShowLogsOnFailure(t)
	name := fmt.Sprint("site-", sites.Add(1))
	s := &site{T: t, name: name, pods: cluster.Client.CoreV1().Pods(name)}
	_, err := cluster.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	require.NoError(t, err)
	_, err = cluster.Client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
		Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
			"pods": resource.MustParse("110"), "cpu": resource.MustParse("1"), "x.io/gpu": resource.MustParse("2"),
		}},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	return s
}

func newSite(t *testing.T, agentFlags ...string) *site {
	s := newBareSite(t)
	var err error
	s.runtime, err = fakenode.Start(cluster.Dir)
	require.NoError(t, err)
	t.Cleanup(s.runtime.Close)
	s.agent, err = admission.StartAgent(t.Context(), s.name, append(s.runtime.Flags(), agentFlags...)...)
	require.NoError(t, err)
	t.Cleanup(s.agent.Kill)
	s.awaitStates(nil)
	return s
}

func (s *site) startGate(nodeMetadata *localcluster.Daemon, flags ...string) *localcluster.Gate {
	g, err := admission.StartGate(s.Context(), nodeMetadata, append(flags, patient)...)
	require.NoError(s, err)
	s.Cleanup(g.Kill)
	return g
}

func (s *site) eventually(check func(*assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, check, 2*time.Minute, 50*time.Millisecond)
}

type change func(*corev1.Pod)

// pod takes 60% of the Node. The scheduler leaves it alone, as it finds no Node for it.
func (s *site) pod(name string, changes ...change) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: name},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "main", Image: "none"}},
			// The kubelet ignores affinity between pods.
			Affinity: &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{TopologyKey: "nowhere", LabelSelector: &metav1.LabelSelector{}},
			}}},
		},
	}
	for _, change := range append([]change{wants("cpu", "600m")}, changes...) {
		change(pod)
	}
	return pod
}

func wants(name corev1.ResourceName, amount string) change {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Resources = corev1.ResourceRequirements{Limits: corev1.ResourceList{name: resource.MustParse(amount)}}
	}
}

var tooBig = wants("cpu", "9")

func ownedBy(kind string) change {
	return func(p *corev1.Pod) {
		p.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: "owner", UID: types.UID(kind), Controller: new(true)}}
	}
}

func (s *site) preBound(p *corev1.Pod) { p.Spec.NodeName = s.name }

func (s *site) schedulable(p *corev1.Pod) {
	p.Spec.Affinity, p.Spec.NodeSelector = nil, map[string]string{corev1.LabelHostname: s.name}
}

func (s *site) create(name string, changes ...change) *corev1.Pod {
	s.Helper()
	pod := s.pod(name, changes...)
	pod, err := cluster.Client.CoreV1().Pods(pod.Namespace).Create(s.Context(), pod, metav1.CreateOptions{})
	require.NoError(s, err)
	return pod
}

// rehearse returns the pod as the API server would store it.
func (s *site) rehearse(pod *corev1.Pod) (*corev1.Pod, error) {
	return cluster.Client.CoreV1().Pods(pod.Namespace).Create(s.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
}

func (s *site) get(t require.TestingT, name string) *corev1.Pod {
	pod, err := s.pods.Get(s.Context(), name, metav1.GetOptions{})
	require.NoError(t, err)
	return pod
}

func (s *site) setStatus(pod *corev1.Pod, status string) {
	s.Helper()
	_, err := cluster.Client.CoreV1().Pods(pod.Namespace).Patch(s.Context(), pod.Name, types.MergePatchType,
		[]byte(`{"status": `+status+`}`), metav1.PatchOptions{}, "status")
	require.NoError(s, err)
}

// linger leaves a force-deleted pod running on the Node.
func (s *site) linger(changes ...change) *corev1.Pod {
	s.Helper()
	pod := s.create("old", append(changes, s.preBound)...)
	s.runtime.Run(pod)
	s.setStatus(pod, `{"phase": "Running", "containerStatuses": [{"name": "main", "state": {"running": {}}}]}`)
	require.NoError(s, cluster.Client.CoreV1().Pods(pod.Namespace).Delete(s.Context(), pod.Name, *metav1.NewDeleteOptions(0)))
	s.awaitStates(map[string]string{"old": "FORCE_DELETED"})
	return pod
}

func (s *site) binding(pod *corev1.Pod) *corev1.Binding {
	return &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: s.name},
	}
}

func (s *site) bind(pod *corev1.Pod, dryRun ...string) error {
	return cluster.Client.CoreV1().Pods(pod.Namespace).Bind(s.Context(), s.binding(pod), metav1.CreateOptions{DryRun: dryRun})
}

func trusting(caFile string, pairs ...string) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	bundle, _ := os.ReadFile(caFile)
	config.RootCAs.AppendCertsFromPEM(bundle)
	for _, file := range pairs {
		pair, _ := tls.LoadX509KeyPair(file, file)
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config
}

// post sends a gate the review of a new pod or Binding, as the API server would.
func (s *site) post(t require.TestingT, g *localcluster.Gate, object runtime.Object) *review.AdmissionResponse {
	kind := "Pod"
	if _, binding := object.(*corev1.Binding); binding {
		kind = "Binding"
	}
	body, err := json.Marshal(review.AdmissionReview{Request: &review.AdmissionRequest{
		Operation: review.Create, Kind: metav1.GroupVersionKind{Version: "v1", Kind: kind},
		Namespace: object.(metav1.Object).GetNamespace(), Object: runtime.RawExtension{Object: object},
	}})
	require.NoError(t, err)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: trusting(cluster.CAFile), DisableKeepAlives: true}}
	reply, err := client.Post("https://"+g.Address+gate.Path, "application/json", bytes.NewReader(body))
	require.NoError(t, err)
	defer reply.Body.Close()
	var answer review.AdmissionReview
	require.NoError(t, json.NewDecoder(reply.Body).Decode(&answer))
	return answer.Response
}

func (s *site) dial(address string, config *tls.Config) *grpc.ClientConn {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(credentials.NewTLS(config)))
	require.NoError(s, err)
	s.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (s *site) as(token string) context.Context {
	return metadata.AppendToOutgoingContext(s.Context(), "authorization", "Bearer "+token)
}

func (s *site) api() admissionv1.AdmissionClient {
	return admissionv1.NewAdmissionClient(s.dial(theGate.APIAddress, trusting(cluster.CAFile)))
}

// awaitStates waits until the ledger holds just these pods, by name.
func (s *site) awaitStates(want map[string]string) {
	s.Helper()
	api := s.api()
	s.eventually(func(c *assert.CollectT) { assert.Equal(c, fmt.Sprint(want), fmt.Sprint(s.states(c, api))) })
}

func (s *site) states(t require.TestingT, api admissionv1.AdmissionClient) map[string]string {
	ledger, err := api.Explain(s.as(viewerToken), &admissionv1.ExplainRequest{NodeName: s.name})
	require.NoError(t, err)
	states := map[string]string{}
	for _, pod := range ledger.GetPods() {
		states[pod.GetName()] = strings.TrimPrefix(pod.GetState().String(), "POD_STATE_")
	}
	return states
}

func (s *site) awaitEvent(reason, text string) {
	s.Helper()
	s.eventually(func(c *assert.CollectT) {
		events, err := cluster.Client.CoreV1().Events(s.name).List(s.Context(), metav1.ListOptions{FieldSelector: "reason=" + reason})
		require.NoError(c, err)
		var messages []string
		for _, event := range events.Items {
			messages = append(messages, event.Message)
		}
		assert.Contains(c, strings.Join(messages, "\n"), text)
	})
}

func (s *site) taints(t require.TestingT) []corev1.Taint {
	node, err := cluster.Client.CoreV1().Nodes().Get(s.Context(), s.name, metav1.GetOptions{})
	require.NoError(t, err)
	return node.Spec.Taints
}

func (s *site) patchNode(patch string) {
	_, err := cluster.Client.CoreV1().Nodes().Patch(s.Context(), s.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(s, err)
}

func (s *site) metric(t require.TestingT, d *localcluster.Daemon, name string, labels ...string) float64 {
	metrics, err := d.Metrics(s.Context())
	require.NoError(t, err)
	return metrics.Sum(name, labels...)
}
