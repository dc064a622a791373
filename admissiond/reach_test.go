package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewell-io/nodewell/tools/localcluster"
)

// It is not parallel, since every replica counts the bindings of the whole cluster.
func TestAWebhookThatIsNeverCalledCountsThePodsThatPassItBy(t *testing.T) {
	const bound, reviews = "admissiond_bound_pods_total", "admissiond_binding_reviews_total"
	s := newBareSite(t)
	labels, err := admission.StartLabels(t.Context(), nodeMetadata)
	require.NoError(t, err)
	t.Cleanup(labels.Kill)
	uncalled := []*localcluster.Daemon{s.startGate(nodeMetadata).Daemon, labels}

	// No webhook should have acted on a binding of these.
	asks := asksFor(corev1.LabelHostname)
	require.NoError(t, s.pods.Delete(t.Context(), s.create("deleted", asks).Name, metav1.DeleteOptions{}))
	s.create("placed", asks, s.preBound)
	require.NoError(t, s.bind(s.create(s.name, asks, func(p *corev1.Pod) { p.Namespace = metav1.NamespaceSystem })))
	require.NoError(t, s.bind(s.create("exempt", ownedBy("DaemonSet"))))

	before := s.metric(t, theGate.Daemon, reviews)
	for n, name := range []string{"first", "second"} {
		require.NoError(t, s.bind(s.create(name, asks)))
		s.eventually(func(c *assert.CollectT) {
			for _, d := range uncalled {
				assert.EqualValues(c, n+1, s.metric(c, d, bound), d.Name)
				assert.Zero(c, s.metric(c, d, reviews), d.Name)
			}
		})
	}
	s.eventually(func(c *assert.CollectT) { assert.Greater(c, s.metric(c, theGate.Daemon, reviews), before) })
}
