package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewell-io/nodewell/admissiond/internal/podlabels"
)

const (
	zone = corev1.LabelTopologyZone
	rack = "topology.nodewell.io/rack"
)

func asksFor(keys string) change {
	return func(p *corev1.Pod) {
		wants("cpu", "1m")(p)
		p.Annotations = map[string]string{podlabels.Annotation: keys}
	}
}

// TestNodeLabels is not parallel, since it stops a hook that all bindings pass through.
func TestNodeLabels(t *testing.T) {
	cache, err := cluster.StartNodeMetadata(t.Context())
	require.NoError(t, err)
	t.Cleanup(cache.Kill)
	hook, err := admission.StartLabels(t.Context(), cache)
	require.NoError(t, err)
	t.Cleanup(hook.Kill)
	require.NoError(t, cluster.RegisterWebhooks(t.Context(), hook))
	defer func() { require.NoError(t, cluster.RemoveWebhooks(t.Context(), hook.Name)) }()
	labelled := func(t *testing.T) *site {
		s := newBareSite(t)
		s.patchNode(`{"metadata": {"labels": {"` + zone + `": "z1", "secret": "s"}}}`)
		return s
	}
	awaitAnnotation := func(s *site, pod, key, want string) {
		s.eventually(func(c *assert.CollectT) { assert.Equal(c, want, s.get(c, pod).Annotations[key]) })
	}

	t.Run("arrive in the write that binds", func(t *testing.T) {
		s := labelled(t)
		pod := s.create("p", asksFor(" "+zone+",\r\n secret,,"+corev1.LabelHostname+"\n"), func(p *corev1.Pod) { p.Annotations[zone] = "claimed" })
		bound, err := s.pods.Watch(t.Context(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + s.name, ResourceVersion: pod.ResourceVersion})
		require.NoError(t, err)
		defer bound.Stop()
		binding := s.binding(pod)
		binding.Annotations = map[string]string{"scheduler": "note"}
		require.NoError(t, s.pods.Bind(t.Context(), binding, metav1.CreateOptions{}))

		first := (<-bound.ResultChan()).Object.(*corev1.Pod)
		delete(first.Annotations, podlabels.Annotation)
		assert.Equal(t, map[string]string{zone: "z1", corev1.LabelHostname: s.name, "scheduler": "note", podlabels.Receipt: string(pod.UID)}, first.Annotations)
		s.awaitEvent("FailedToDeliverNodeLabels", `not in --allowed-node-labels: "secret"`)
	})
	t.Run("the scheduler tries again until the Node has them", func(t *testing.T) {
		s := labelled(t)
		s.create("p", asksFor(zone+","+rack), s.schedulable)
		s.awaitEvent("FailedScheduling", "lacks "+rack)
		s.awaitEvent("FailedToDeliverNodeLabels", "lacks "+rack)
		require.Empty(t, s.get(t, "p").Spec.NodeName)
		require.NoError(t, s.bind(s.create("indifferent", wants("cpu", "1m"))))
		s.patchNode(`{"metadata": {"labels": {"` + rack + `": "r7"}}}`)
		awaitAnnotation(s, "p", rack, "r7")
	})
	t.Run("another scheduler's pod is bound, and gets them later", func(t *testing.T) {
		s := labelled(t)
		require.NoError(t, s.bind(s.create("p", asksFor(rack), func(p *corev1.Pod) { p.Spec.SchedulerName = "yunikorn" })))
		s.awaitEvent("FailedToDeliverNodeLabels", "lacks "+rack)
		s.patchNode(`{"metadata": {"labels": {"` + rack + `": "r7"}}}`)
		awaitAnnotation(s, "p", rack, "r7")
	})
	t.Run("a pod bound while the hook is down is patched", func(t *testing.T) {
		s := labelled(t)
		hook.Kill()
		require.NoError(t, s.bind(s.create("p", asksFor(zone))))
		require.NotContains(t, s.get(t, "p").Annotations, zone)
		s.create("copy", asksFor(zone), s.preBound, func(p *corev1.Pod) { p.Annotations[zone], p.Annotations[podlabels.Receipt] = "z0", "original" })
		require.NoError(t, hook.Restart(t.Context()))
		awaitAnnotation(s, "copy", zone, "z1")
		awaitAnnotation(s, "p", zone, "z1")
	})
	t.Run("NodeMetadata is not needed", func(t *testing.T) {
		s := labelled(t)
		cache.Kill()
		require.NoError(t, s.bind(s.create("p", asksFor(zone))))
		assert.Equal(t, "z1", s.get(t, "p").Annotations[zone])
	})
}
