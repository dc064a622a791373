package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/nodewell-io/nodewell/nodelabeler/api/v1alpha1"
	"github.com/nodewell-io/nodewell/nodelabeler/rules"
	"github.com/nodewell-io/nodewell/tools/localcluster"
	"github.com/nodewell-io/nodewell/tools/programs"
)

const (
	patience = 2 * time.Minute
	poll     = 50 * time.Millisecond

	rack     = "topology.nodewell.io/rack"
	leaf     = "network.topology.nvidia.com/leaf"
	gpuLabel = rules.FeaturePrefix + "pci-0302_10de.present"
)

type labels = map[string]string

var startupTaint = corev1.Taint{Key: v1alpha1.DefaultStartupTaint, Effect: corev1.TaintEffectNoSchedule}

// The tests share a control plane and a NodeMetadata. Rules and the brake concern a
// whole cluster, so they take turns, each with its own nodelabeler.
var shared struct {
	cluster      *localcluster.Cluster
	nodeMetadata *localcluster.Daemon
	agents       *localcluster.Account
	api          client.Client
}

var startShared = sync.OnceValue(func() (err error) {
	ctx := context.Background()
	if shared.cluster, err = localcluster.Start(ctx, localcluster.Options{}); err != nil {
		return err
	}
	if err := shared.cluster.InstallCRDs(ctx, "../deploy/crds/nodewell.io_nodelabelrules.yaml"); err != nil {
		return err
	}
	if shared.nodeMetadata, err = shared.cluster.StartNodeMetadata(ctx, "--keep-annotations="+rules.NFDAnnotation+",example.com/*"); err != nil {
		return err
	}
	if shared.agents, err = shared.cluster.Account(ctx, localcluster.LabelerAgent); err != nil {
		return err
	}
	scheme, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(corev1.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	shared.api, err = client.New(shared.cluster.Config, client.Options{Scheme: scheme})
	return err
})

func TestMain(m *testing.M) {
	m.Run()
	if shared.cluster != nil {
		shared.cluster.Stop()
	}
}

// site is one test's turn on the cluster.
type site struct {
	*testing.T
	*localcluster.Cluster

	labeler *localcluster.Daemon
	began   time.Time
}

func newSite(t *testing.T) *site {
	t.Helper()
	require.NoError(t, startShared())
	s := &site{T: t, Cluster: shared.cluster, began: time.Now()}
	t.Cleanup(s.clear)
	return s
}

func (s *site) clear() {
	ctx := context.Background()
	var list v1alpha1.NodeLabelRuleList
	require.NoError(s, shared.api.List(ctx, &list))
	for i := range list.Items {
		require.NoError(s, shared.api.Patch(ctx, &list.Items[i], client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))))
	}
	require.NoError(s, shared.api.DeleteAllOf(ctx, &v1alpha1.NodeLabelRule{}))
	require.NoError(s, shared.api.DeleteAllOf(ctx, &corev1.Node{}))
	ledger := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: localcluster.Namespace, Name: "nodelabeler-deletions"}}
	require.NoError(s, client.IgnoreNotFound(shared.api.Delete(ctx, ledger)))
	require.NoError(s, shared.api.DeleteAllOf(ctx, &corev1.Event{}, client.InNamespace("default")))
	require.NoError(s, shared.api.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace("default"), client.GracePeriodSeconds(0)))
}

// start runs a nodelabeler that is quick to remove.
func (s *site) start(flags ...string) *localcluster.Daemon {
	s.Helper()
	d, err := s.StartNodeLabeler(s.Context(), shared.nodeMetadata, append([]string{"--removal-grace=0", "--report-interval=1s"}, flags...)...)
	require.NoError(s, err)
	s.labeler = s.own(d)
	return d
}

func (s *site) own(d *localcluster.Daemon) *localcluster.Daemon {
	s.Cleanup(func() {
		d.Kill()
		if s.Failed() {
			s.Logf("The log of %s:\n%s", d.Name, d.Logs())
		}
	})
	return d
}

// host is the files of a machine with one GPU.
type host struct {
	*site

	root string
}

func (s *site) newHost() *host {
	h := &host{s, s.TempDir()}
	for file, content := range map[string]string{
		"class": "0x030200", "vendor": "0x10de", "device": "0x2330", "subsystem_vendor": "0x10de", "subsystem_device": "0x16c1",
	} {
		h.write("sys/bus/pci/devices/0000:01:00.0/"+file, content)
	}
	h.write("features/.keep", "")
	return h
}

func (h *host) write(name, content string) {
	path := filepath.Join(h.root, name)
	require.NoError(h, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(h, os.WriteFile(path, []byte(content), 0o644))
}

func (h *host) startAgent(node string) *localcluster.Daemon {
	h.Helper()
	d, err := h.StartDaemon(h.Context(), "./nodelabeler agent", shared.agents, "", "--kubeconfig=/no/such/file",
		"--host-root="+h.root, "--feature-dir="+filepath.Join(h.root, "features"),
		"--controller-address="+h.labeler.Address, "--controller-ca-file="+h.CAFile, "--token-file="+h.token(node))
	require.NoError(h, err)
	return h.own(d)
}

func (s *site) token(node string) string {
	s.Helper()
	file, err := shared.agents.LabelerTokenFile(s.Context(), node)
	require.NoError(s, err)
	return file
}

func (s *site) addNode(name string, with labels, taints ...corev1.Taint) {
	s.Helper()
	require.NoError(s, shared.api.Create(s.Context(), &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: with, Annotations: labels{"node.alpha.kubernetes.io/ttl": "0"}},
		Spec:       corev1.NodeSpec{Taints: taints},
	}))
}

// addNodes adds n0, n1 and so on.
func (s *site) addNodes(n int, with labels) (names []string) {
	s.Helper()
	for i := range n {
		names = append(names, fmt.Sprint("n", i))
		s.addNode(names[i], with)
	}
	return names
}

func (s *site) node(name string) *corev1.Node {
	s.Helper()
	var node corev1.Node
	require.NoError(s, shared.api.Get(s.Context(), client.ObjectKey{Name: name}, &node))
	return &node
}

// versions changes with any write to any Node.
func (s *site) versions() labels {
	s.Helper()
	var nodes corev1.NodeList
	require.NoError(s, shared.api.List(s.Context(), &nodes))
	versions := labels{}
	for _, node := range nodes.Items {
		versions[node.Name] = node.ResourceVersion
	}
	return versions
}

func (s *site) patch(object client.Object, patch string) {
	s.Helper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(s, err)
	require.NoError(s, shared.api.Patch(s.Context(), object, client.RawPatch(types.MergePatchType, data)))
}

// label sets a label, or with nil removes it.
func (s *site) label(node, key string, value any) {
	s.Helper()
	encoded, _ := json.Marshal(value)
	s.patch(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, fmt.Sprintf("metadata: {labels: {%s: %s}}", key, encoded))
}

func ruleNamed(name string) *v1alpha1.NodeLabelRule {
	return &v1alpha1.NodeLabelRule{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

func (s *site) addRule(name, spec string) {
	s.Helper()
	rule := ruleNamed(name)
	require.NoError(s, yaml.UnmarshalStrict([]byte(spec), &rule.Spec))
	require.NoError(s, shared.api.Create(s.Context(), rule))
}

func (s *site) eventually(check func(assert.TestingT)) {
	s.Helper()
	require.EventuallyWithT(s, func(t *assert.CollectT) { check(t) }, patience, poll)
}

// awaitLabel waits for a value, or with "" for the label to go.
func (s *site) awaitLabel(node, key, value string) {
	s.Helper()
	s.eventually(func(t assert.TestingT) { assert.Equal(t, value, s.node(node).Labels[key], "%s of %s", key, node) })
}

// awaitStatus waits for a status of the current spec that reads as in
// "Held matched=3 held=3", with the counts that are not zero.
func (s *site) awaitStatus(name, want string) (status v1alpha1.NodeLabelRuleStatus) {
	s.Helper()
	s.eventually(func(t assert.TestingT) {
		rule := ruleNamed(name)
		if !assert.NoError(t, shared.api.Get(s.Context(), client.ObjectKey{Name: name}, rule)) || !assert.Equal(t, rule.Generation, rule.Status.ObservedGeneration) {
			return
		}
		status = rule.Status
		got := status.Conditions[0].Reason
		for i, count := range []int32{status.Matched, status.Applied, status.Pending, status.Held, status.Conflicting, status.Unknown} {
			if count > 0 {
				got += fmt.Sprintf(" %s=%d", strings.Fields("matched applied pending held conflicting unknown")[i], count)
			}
		}
		assert.Equal(t, want, got, status.Conditions[0].Message)
	})
	return status
}

func (s *site) awaitEvent(object, reason string) (message string) {
	s.Helper()
	s.eventually(func(t assert.TestingT) {
		var events corev1.EventList
		assert.NoError(t, shared.api.List(s.Context(), &events, client.MatchingFields{"involvedObject.name": object, "reason": reason}))
		if assert.NotEmpty(t, events.Items, "no event %s on %s", reason, object) {
			message = events.Items[len(events.Items)-1].Message
		}
	})
	return message
}

func (s *site) metric(name string, labels ...string) float64 {
	s.Helper()
	metrics, err := s.labeler.Metrics(s.Context())
	require.NoError(s, err)
	return metrics.Sum(name, labels...)
}

func (s *site) awaitMetric(name string, want float64) {
	s.Helper()
	s.eventually(func(t assert.TestingT) { assert.Equal(t, want, s.metric(name), name) })
}

// awaitReports waits until the controller has answered that many more of its agents'
// calls. Agents call once a second, so this is the tests' way to let time pass.
func (s *site) awaitReports(n float64) {
	s.Helper()
	answered := func() float64 { return s.metric("grpc_server_handled_total", "grpc_code=OK") }
	target := answered() + n
	s.eventually(func(t assert.TestingT) { assert.GreaterOrEqual(t, answered(), target) })
}

// calls returns nodelabeler's requests since a time, as "verb resource".
func (s *site) calls(since time.Time) (calls []string) {
	s.Helper()
	requests, err := s.Requests()
	require.NoError(s, err)
	for _, r := range requests {
		if r.User == localcluster.User("nodelabeler") && r.Received.After(since) {
			calls = append(calls, r.Verb+" "+r.Resource)
		}
	}
	return calls
}

func count(calls []string, call string) int {
	return len(slices.DeleteFunc(slices.Clone(calls), func(c string) bool { return c != call }))
}

// command runs the binary as a user would.
func command(t *testing.T, stdin string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	binary, err := programs.Binary(t.Context(), "./nodelabeler")
	require.NoError(t, err)
	var out, problems bytes.Buffer
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &out, &problems
	err = cmd.Run()
	return out.String(), problems.String(), err
}

func (s *site) kubectlApply(manifest string, flags ...string) error {
	s.Helper()
	file := filepath.Join(s.TempDir(), "manifest.yaml")
	require.NoError(s, os.WriteFile(file, []byte(manifest), 0o644))
	_, err := s.Kubectl(s.Context(), append([]string{"apply", "--filename=" + file}, flags...)...)
	return err
}
