package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewell-io/nodewell/nodelabeler/api/v1alpha1"
	"github.com/nodewell-io/nodewell/tools/fakenode"
	"github.com/nodewell-io/nodewell/tools/fleet"
	"github.com/nodewell-io/nodewell/tools/localcluster"
	"github.com/nodewell-io/nodewell/tools/programs"
)

const (
	patience  = 3 * time.Minute
	fleetSize = 12
	rack      = "topology.nodewell.io/rack"

	// The chart's values name these two, and they have no other access.
	asViewer    = "--as=viewer"
	asInspector = "--as=inspector"
)

// gated is the one Node that has an admission agent.
var gated = fleet.Name(1)

// A site is a control plane with every component, and the real plugin to ask about it.
type site struct {
	*localcluster.Cluster

	binary  string
	caches  [2]*localcluster.Daemon
	daemons map[string]*localcluster.Daemon
	runtime *fakenode.Node
}

// The subtests share one site, and the last ones take it apart.
func TestPlugin(t *testing.T) {
	s := newSite(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"status", s.testStatus}, {"nodes", s.testNodes}, {"topology", s.testTopology}, {"completion", s.testCompletion},
		{"access", s.testAccess}, {"trust", s.testTrust}, {"preview", s.testPreview},
		{"why a pod", s.testWhyPod}, {"why Ray", s.testWhyRay}, {"why Spark", s.testWhySpark}, {"explain", s.testExplain},
		{"watch", s.testWatch}, {"cleanup", s.testCleanup}, {"outage", s.testOutage},
	} {
		t.Run(step.name, step.run)
	}
}

func newSite(t *testing.T) *site {
	ctx := t.Context()
	must := func(d *localcluster.Daemon, err error) *localcluster.Daemon {
		require.NoError(t, err)
		return d
	}
	binary, err := programs.Binary(ctx, "./tools/kubectl-nodewell")
	require.NoError(t, err)
	s := &site{Cluster: localcluster.ForTest(t, localcluster.Options{Scheduler: true, Kubelets: true, CRDs: true}), binary: binary}
	require.NoError(t, s.InstallKueueCRDs(ctx))
	require.NoError(t, fleet.HalfGPU.Create(ctx, s.Client.CoreV1().Nodes(), fleetSize))
	require.NoError(t, s.PrepareForPlugin(ctx, "plugin.viewers[0].kind=User,plugin.viewers[0].name=viewer,plugin.inspectors[0].kind=User,plugin.inspectors[0].name=inspector"))

	s.caches = [2]*localcluster.Daemon{must(s.StartNodeMetadata(ctx)), must(s.StartNodeMetadata(ctx))}
	cache := s.caches[0]
	admission, err := s.NewAdmission()
	require.NoError(t, err)
	s.runtime, err = fakenode.Start(s.Dir)
	require.NoError(t, err)
	t.Cleanup(s.runtime.Close)
	must(admission.StartAgent(ctx, gated, s.runtime.Flags()...))
	gate, err := admission.StartGate(ctx, cache, "--agent-timeout=2s")
	require.NoError(t, err)
	require.NoError(t, s.RegisterWebhooks(ctx, gate.Daemon))
	s.daemons = map[string]*localcluster.Daemon{
		"admissiond": gate.API(),
		"nodelabeler": must(s.StartNodeLabeler(ctx, cache, "--leader-elect", "--listen=", "--enable-taints", "--startup-taint="+v1alpha1.DefaultStartupTaint,
			"--removal-grace=0", "--hold-percent=100")),
		"rayop":   must(s.StartRayop(ctx, cache)),
		"sparkop": must(s.StartSparkop(ctx, cache)),
	}
	require.NoError(t, s.Show(ctx, "nodemetadata", s.caches[:]...))
	for name, d := range s.daemons {
		require.NoError(t, s.Show(ctx, name, d))
	}
	eventually(t, func(c *assert.CollectT) {
		assert.Len(c, strings.Fields(s.kubectl(c, "get", "nodes", "-o", "name", "-l", rack)), fleetSize/2)
	})
	return s
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 100*time.Millisecond)
}

type result struct {
	out, complaint string
	status         int
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command(s.binary, args...)
	cmd.Env = []string{"KUBECONFIG=" + s.Kubeconfig, "HOME=" + s.Dir}
	return cmd
}

func finish(cmd *exec.Cmd) result {
	var out, complaint strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &complaint
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		complaint.WriteString(err.Error())
	}
	return result{out.String(), complaint.String(), cmd.ProcessState.ExitCode()}
}

var padding = regexp.MustCompile(` {2,}`)

// ask returns the output of a command that succeeds quietly, with no padding between cells.
func (s *site) ask(t require.TestingT, args ...string) string {
	r := finish(s.command(args...))
	require.Equal(t, result{out: r.out}, r, "%v", args)
	return padding.ReplaceAllString(r.out, " ")
}

// refused returns all that a failing command says.
func (s *site) refused(t require.TestingT, args ...string) string {
	r := finish(s.command(args...))
	require.Equal(t, 1, r.status, "%v: %v", args, r)
	return padding.ReplaceAllString(r.out+r.complaint, " ")
}

// says waits until a command's output has all the parts.
func (s *site) says(t *testing.T, commandLine string, parts ...string) (out string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		out = s.ask(c, strings.Fields(commandLine)...)
		for _, part := range parts {
			assert.Contains(c, out, part)
		}
	})
	t.Logf("$ kubectl nodewell %s\n%s", commandLine, finish(s.command(strings.Fields(commandLine)...)).out)
	return out
}

func decode[T any](t require.TestingT, s *site, args ...string) (value T) {
	require.NoError(t, json.Unmarshal([]byte(s.ask(t, append(args, "-o", "json")...)), &value))
	return value
}

func (s *site) kubectl(t require.TestingT, args ...string) string {
	out, err := s.Kubectl(context.Background(), args...)
	require.NoError(t, err)
	return out
}

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *site) apply(t *testing.T, manifest string) {
	s.kubectl(t, "apply", "--server-side", "-f", file(t, manifest))
}

func rule(name, spec string) string {
	return fmt.Sprintf("apiVersion: nodewell.io/v1alpha1\nkind: NodeLabelRule\nmetadata: {name: %s}\nspec: {%s}\n", name, spec)
}

func pod(name, spec string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s}\nspec: {containers: [{name: main, image: x}], %s}\n", name, spec)
}

func (s *site) awaitPod(t *testing.T, name string, met func(*corev1.Pod) bool) (pod *corev1.Pod) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		var err error
		pod, err = s.Client.CoreV1().Pods(metav1.NamespaceDefault).Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(c, err)
		assert.True(c, met(pod), "%v", pod.Status)
	})
	return pod
}

func isRunning(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }
