package main

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewell-io/nodewell/admissiond/internal/steering"
	admissionv1 "github.com/nodewell-io/nodewell/proto/admission/v1"
	"github.com/nodewell-io/nodewell/tools/localcluster"
)

func TestTheSchedulerWaitsForAForceDeletedPod(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	old := s.linger()
	s.create("new", s.schedulable)
	s.awaitEvent("FailedScheduling", "is not ready for the pod yet (OutOfcpu): Node didn't have enough resource: "+
		"cpu, requested: 600, used: 600, capacity: 1000. In the way: old (force deleted)")

	s.runtime.StopSandbox(old) // Its container is enough.
	s.eventually(func(c *assert.CollectT) {
		taints := s.taints(c)
		require.Len(c, taints, 1)
		assert.Equal(c, steering.Key, taints[0].Key)
		assert.Equal(c, corev1.TaintEffectPreferNoSchedule, taints[0].Effect)
	})
	require.Empty(t, s.get(t, "new").Spec.NodeName)
	s.runtime.Stop(old)
	s.awaitStates(map[string]string{"old": "RELEASED", "new": "ACTIVE"})
}

func TestARestartedAgentStillCountsAForceDeletedPod(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.linger()
	require.NoError(t, s.agent.Stop())
	require.NoError(t, s.agent.Restart(t.Context()))
	s.awaitStates(map[string]string{"old": "FORCE_DELETED"})

	s.agent.Kill()
	require.NoError(t, os.WriteFile(s.runtime.Socket+".json", []byte(`[{"Pod":`), 0o600))
	require.NoError(t, s.agent.Restart(t.Context()))
	assert.Contains(t, s.agent.Logs(), "Starting without the checkpoint")
}

func TestAHeldBindingGoesThroughWhenRoomComesFree(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	old, pod := s.linger(), s.create("new")
	g := s.startGate(nodeMetadata)
	s.eventually(func(c *assert.CollectT) { // Until a machine is quick enough to do this within one hold.
		s.runtime.Run(old)
		require.Equal(c, "FORCE_DELETED", s.states(c, s.api())["old"])
		held := s.metric(c, g.Daemon, "admissiond_wait_seconds")
		s.runtime.Stop(old)
		assert.True(c, s.post(c, g, s.binding(pod)).Allowed)
		assert.Equal(c, held+1, s.metric(c, g.Daemon, "admissiond_wait_seconds"))
	})
}

func TestOfManyBindingsAtOnceOnlyThoseThatFitGoThrough(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var pods []*corev1.Pod
	for i := range 8 {
		pods = append(pods, s.create(fmt.Sprint("p", i), wants("cpu", "400m")))
	}
	var bound atomic.Int32
	var bindings sync.WaitGroup
	for _, pod := range pods {
		bindings.Go(func() {
			if s.bind(pod) == nil {
				bound.Add(1)
			}
		})
	}
	bindings.Wait()
	assert.EqualValues(t, 2, bound.Load())
}

func TestOnlyARealBindingReservesRoom(t *testing.T) {
	t.Parallel()
	s, other := newSite(t), newSite(t)
	pod := s.create("real")
	unknown, err := s.rehearse(s.pod("unknown", s.preBound, ownedBy("ReplicaSet")))
	require.NoError(t, err)
	otherUID, noUID := s.binding(pod), s.binding(pod)
	otherUID.UID, noUID.UID = "other", ""
	gated := s.create("gated", func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "later"}} })

	require.NoError(t, s.bind(pod, metav1.DryRunAll))
	assert.True(t, s.post(t, theGate, unknown).Allowed)
	for _, binding := range []*corev1.Binding{s.binding(unknown), otherUID, noUID, s.binding(gated)} {
		assert.True(t, s.post(t, theGate, binding).Allowed)
	}
	assert.Empty(t, s.states(t, s.api()))

	s.eventually(func(c *assert.CollectT) {
		assert.True(c, s.post(c, theGate, s.binding(pod)).Allowed)
		assert.Equal(c, map[string]string{"real": "RESERVED"}, s.states(c, s.api()))
		assert.True(c, s.post(c, theGate, other.binding(pod)).Allowed)
		assert.Empty(c, other.states(c, s.api()), "a pod holds room on one Node at a time")
	})
}

func TestWhoIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	replica := func(changes ...change) error {
		_, err := s.rehearse(s.pod("p", append([]change{s.preBound, tooBig, ownedBy("ReplicaSet")}, changes...)...))
		return err
	}
	s.eventually(func(c *assert.CollectT) { assert.ErrorContains(c, replica(), "would reject the pod (OutOfcpu)") })

	exempt := map[string]change{
		"critical":    func(p *corev1.Pod) { p.Spec.PriorityClassName = "system-cluster-critical" },
		"mirror":      func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"} },
		"DaemonSet":   ownedBy("DaemonSet"),
		"kube-system": func(p *corev1.Pod) { p.Namespace = metav1.NamespaceSystem },
		"Nodewell":    func(p *corev1.Pod) { p.Namespace = localcluster.Namespace },
	}
	for name, change := range exempt {
		pod, err := s.rehearse(s.pod("p", s.preBound, tooBig, ownedBy("ReplicaSet"), change))
		require.NoError(t, err, name)
		answer := s.post(t, theGate, pod) // Whatever the webhook's configuration lets through.
		assert.True(t, answer.Allowed && len(answer.Warnings) == 0, name)
	}

	bare, err := s.rehearse(s.pod("bare", s.preBound, tooBig))
	require.NoError(t, err)
	foreign := s.create("foreign", tooBig, func(p *corev1.Pod) { p.Spec.SchedulerName = "yunikorn" })
	ordinary := s.create("ordinary", tooBig)
	s.eventually(func(c *assert.CollectT) {
		assert.Contains(c, fmt.Sprint(s.post(c, theGate, bare).Warnings), "OutOfcpu")
		// The older of the two ways to bind.
		err := cluster.Client.CoreV1().RESTClient().Post().Namespace(s.name).Resource("bindings").
			Param("dryRun", metav1.DryRunAll).Body(s.binding(ordinary)).Do(t.Context()).Error()
		assert.ErrorContains(c, err, "OutOfcpu")
	})
	require.NoError(t, s.bind(foreign))
	s.awaitEvent("AdmissionAtRisk", "OutOfcpu")
}

func TestARefusalNamesNoOtherTenantsPod(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.create("secret", s.preBound, func(p *corev1.Pod) { p.Namespace = metav1.NamespaceDefault })
	s.awaitStates(map[string]string{"secret": "ACTIVE"})
	err := s.bind(s.create("mine"))
	assert.ErrorContains(t, err, "In the way: 1 other (active)")

	// Nor to someone who only claims to be in that namespace.
	claimed, err := s.rehearse(s.pod("claimed", s.preBound))
	require.NoError(t, err)
	claimed.Namespace = metav1.NamespaceDefault
	assert.Contains(t, fmt.Sprint(s.post(t, theGate, claimed).Warnings), "In the way: 1 other (active)")
}

func TestAuditOnlyReports(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.linger()
	g, pod := s.startGate(nodeMetadata, "--mode=audit"), s.create("new")
	s.eventually(func(c *assert.CollectT) {
		require.True(t, s.post(t, g, s.binding(pod)).Allowed)
		assert.GreaterOrEqual(c, s.metric(c, g.Daemon, "admissiond_decisions_total", "verdict=wait", "reason=OutOfcpu", "enforced=false"), 3.0)
	})
	s.awaitEvent("AdmissionAtRisk", "old (force deleted)")
	assert.Zero(t, s.metric(t, g.Daemon, "admissiond_wait_seconds"))
	assert.Empty(t, s.taints(t))
}

func TestHoldsAreLimited(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.linger()
	g, pod := s.startGate(nodeMetadata), s.create("new")
	s.eventually(func(c *assert.CollectT) { // Until all requests arrive within one hold.
		held := s.metric(c, g.Daemon, "admissiond_wait_seconds")
		var requests sync.WaitGroup
		for range 40 {
			requests.Go(func() { assert.False(c, s.post(t, g, s.binding(pod)).Allowed) })
		}
		requests.Wait()
		assert.Equal(c, held+32, s.metric(c, g.Daemon, "admissiond_wait_seconds"))
	})
}

func TestEveryOutageFailsOpen(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	cache, err := cluster.StartNodeMetadata(t.Context())
	require.NoError(t, err)
	t.Cleanup(cache.Kill)
	g := s.startGate(cache)
	pod, err := s.rehearse(s.pod("p", s.preBound, tooBig))
	require.NoError(t, err)
	ownedBy("ReplicaSet")(pod)
	signal := func(d *localcluster.Daemon, signal os.Signal) func() {
		return func() { require.NoError(t, d.Signal(signal)) }
	}
	for _, outage := range []struct {
		cause      string
		begin, end func()
	}{
		{"agent", func() { s.runtime.Break(true) }, func() { s.runtime.Break(false) }},
		{"agent", signal(s.agent, syscall.SIGSTOP), signal(s.agent, syscall.SIGCONT)},
		{"nodemetadata", signal(cache, syscall.SIGSTOP), signal(cache, syscall.SIGCONT)},
		{"agent", s.agent.Kill, func() {}},
	} {
		s.eventually(func(c *assert.CollectT) { assert.False(c, s.post(c, g, pod).Allowed) })
		before := s.metric(t, g.Daemon, "admissiond_fail_open_total", "cause="+outage.cause)
		outage.begin()
		s.eventually(func(c *assert.CollectT) { assert.True(c, s.post(c, g, pod).Allowed) })
		assert.Greater(t, s.metric(t, g.Daemon, "admissiond_fail_open_total", "cause="+outage.cause), before)
		outage.end()
	}
	pod.Spec.NodeName = "has-no-agent"
	assert.True(t, s.post(t, g, pod).Allowed)
	assert.Equal(t, 1.0, s.metric(t, g.Daemon, "admissiond_fail_open_total", "cause=no_agent"))
}

// reject plays a kubelet that rejects three pods of a controller.
func (s *site) reject(reason string, changes ...change) {
	for i := range 3 {
		pod := s.create(fmt.Sprint("rejected-", i), append([]change{s.preBound, wants("cpu", "1m"), ownedBy("ReplicaSet")}, changes...)...)
		s.setStatus(pod, `{"phase": "Failed", "reason": "`+reason+`", "message": "Pod was rejected: no"}`)
	}
}

func TestANodeThatKeepsRejectingAControllerRefusesIt(t *testing.T) {
	t.Parallel()
	s, other := newSite(t), newSite(t)
	s.reject("TopologyAffinityError")
	pod := s.create("next", ownedBy("ReplicaSet"))
	s.eventually(func(c *assert.CollectT) {
		assert.ErrorContains(c, s.bind(pod, metav1.DryRunAll), "(TopologyAffinityError): The kubelet keeps rejecting")
	})
	assert.Equal(t, 3.0, s.metric(t, s.agent, "admissiond_missed_rejections_total", "reason=TopologyAffinityError"))
	assert.NoError(t, s.bind(s.create("unrelated", ownedBy("Job"))))
	assert.NoError(t, other.bind(pod))
}

func TestAControllerThatNoNodeAcceptsIsRefusedEverywhere(t *testing.T) {
	t.Parallel()
	s, other := newSite(t), newSite(t)
	// This controller's pods do run somewhere, so only the rejecting Node refuses it.
	other.setStatus(other.create("works", other.preBound, ownedBy("ReplicaSet")), `{"phase": "Running"}`)
	other.reject("SysctlForbidden")
	s.reject("SysctlForbidden")

	broken, working := s.create("next", wants("cpu", "1m"), ownedBy("ReplicaSet")), other.create("next", ownedBy("ReplicaSet"))
	s.eventually(func(c *assert.CollectT) {
		assert.ErrorContains(c, other.bind(broken, metav1.DryRunAll), "SysctlForbidden")
	})
	assert.NoError(t, s.bind(working)) // The gate heard of its rejections first.
}

func TestAPodWaitsForADevicePluginThatHasJustDied(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	pod := s.create("user", wants("x.io/gpu", "2"))
	for i, want := range []string{"Available: 1", "no healthy devices present"} {
		s.runtime.SetDevices("x.io/gpu", [][]string{{"a", "a"}, nil}[i]...)
		s.eventually(func(c *assert.CollectT) {
			answer := s.admit(c, pod)
			assert.Equal(c, admissionv1.Verdict_VERDICT_WAIT, answer.GetVerdict())
			assert.Contains(c, answer.GetMessage(), want)
		})
	}
}

func TestAStaticPodCountsOnceAndWithoutItsMirror(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	manifest := s.pod("static")
	manifest.UID, manifest.Annotations = "hash", map[string]string{"kubernetes.io/config.source": "file"}
	s.runtime.Run(manifest)
	s.awaitStates(map[string]string{"static": "STATIC_WITHOUT_MIRROR"})
	s.create("static", s.preBound, func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: "hash"} })
	s.awaitStates(map[string]string{"static": "STATIC"})
	require.NoError(t, s.pods.Delete(t.Context(), "static", *metav1.NewDeleteOptions(0)))
	s.awaitStates(map[string]string{"static": "STATIC_WITHOUT_MIRROR"})
	assert.Contains(t, s.admit(t, s.create("next")).GetMessage(), "used: 600")
}

func TestWithoutARuntimeTheAgentSaysThatItEstimates(t *testing.T) {
	t.Parallel()
	s := newSite(t, "--runtime-socket=")
	s.linger(func(p *corev1.Pod) { p.Spec.TerminationGracePeriodSeconds = new(int64(300)) })
	assert.ErrorContains(t, s.bind(s.create("new")), "This is an estimate")
}

func TestALapsedTaintIsRemoved(t *testing.T) {
	t.Parallel()
	s := newBareSite(t)
	s.patchNode(`{"spec": {"taints": [{"key": "theirs", "effect": "NoSchedule"},
		{"key": "` + steering.Key + `", "value": "1", "effect": "PreferNoSchedule"}]}}`)
	// To a replica that has just started, the last change is long enough ago.
	s.startGate(nodeMetadata, "--mode=audit")
	s.eventually(func(c *assert.CollectT) {
		assert.Equal(c, []corev1.Taint{{Key: "theirs", Effect: corev1.TaintEffectNoSchedule}}, s.taints(c))
	})
}
