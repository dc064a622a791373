package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/nodelabeler/api/v1alpha1"
	"github.com/nodewell-io/nodewell/tools/faultproxy"
)

const tier = "{labels: {tier: {value: gold}}}"

// breakUpdates puts a webhook that is down in the way of updates to an object's kind.
func (s *site) breakUpdates(object client.Object, resource string) (mend func()) {
	nowhere, err := s.ReserveAddress()
	require.NoError(s, err)
	configs := s.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	_, err = configs.Create(s.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "down"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "down.example.com", ClientConfig: admissionv1.WebhookClientConfig{URL: new("https://" + nowhere)},
			SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{resource}},
			}},
		}},
	}, metav1.CreateOptions{})
	require.NoError(s, err)
	update := func() error {
		return shared.api.Patch(context.Background(), object, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
	}
	s.eventually(func(t assert.TestingT) { assert.ErrorContains(t, update(), "down.example.com") })
	mend = func() {
		_ = configs.Delete(context.Background(), "down", metav1.DeleteOptions{})
		s.eventually(func(t assert.TestingT) { assert.NoError(t, update()) })
	}
	s.Cleanup(mend)
	return mend
}

func (s *site) awaitRuleGone(name string) {
	s.eventually(func(t assert.TestingT) {
		assert.True(t, apierrors.IsNotFound(shared.api.Get(s.Context(), client.ObjectKey{Name: name}, ruleNamed(name))))
	})
}

func TestARuleLabelsNothingUntilItHasItsFinalizer(t *testing.T) {
	s := newSite(t)
	s.addNode("a", labels{leaf: "r1"})
	s.start()
	s.awaitStatus("topology", "Applied matched=1 applied=1")
	mend := s.breakUpdates(ruleNamed("topology"), "nodelabelrules")
	s.addRule("tier", tier)
	s.awaitStatus("tier", "Invalid unknown=1")
	assert.NotContains(t, s.node("a").Labels, "tier")

	t.Log("The other rules go on, from a new start too")
	require.NoError(t, s.labeler.Restart(t.Context()))
	s.addNode("b", labels{leaf: "r2"})
	s.awaitLabel("b", rack, "r2")
	assert.NotContains(t, s.node("b").Labels, "tier")

	mend()
	s.awaitLabel("a", "tier", "gold")
	require.NoError(t, shared.api.Delete(t.Context(), ruleNamed("tier")))
	s.awaitLabel("a", "tier", "")
}

func TestADeletedRuleWaitsForAWriteThatTheWatchHasYetToShow(t *testing.T) {
	s := newSite(t)
	s.addNode("a", labels{leaf: "r1"})
	upstream, err := faultproxy.Start(s.APIServerAddress())
	require.NoError(t, err)
	defer upstream.Close()
	kubeconfig, err := shared.nodeMetadata.Account.KubeconfigThrough(t.Context(), upstream.Address())
	require.NoError(t, err)
	cache, err := s.StartNodeMetadata(t.Context(), "--kubeconfig="+kubeconfig)
	require.NoError(t, err)
	s.start("--nodemetadata-address=" + s.own(cache).Address)
	s.awaitStatus("topology", "Applied matched=1 applied=1")

	upstream.Set(faultproxy.Fault{StallReplies: true})
	s.addRule("tier", tier)
	s.awaitLabel("a", "tier", "gold")
	require.NoError(t, shared.api.Delete(t.Context(), ruleNamed("tier")))
	s.eventually(func(t assert.TestingT) { // Until the labeler has reported on the deletion, one way or the other.
		rule := ruleNamed("tier")
		err := shared.api.Get(s.Context(), client.ObjectKey{Name: "tier"}, rule)
		assert.True(t, err != nil || rule.Status.ObservedGeneration == rule.Generation)
	})
	upstream.Set(faultproxy.Fault{})
	s.awaitRuleGone("tier")
	assert.NotContains(t, s.node("a").Labels, "tier")
}

func TestADeletedRuleDoesNotWaitForWritesThatAreRefused(t *testing.T) {
	s := newSite(t)
	s.addNodes(8, nil)
	s.start()
	s.breakUpdates(s.node("n0"), "nodes")
	s.addRule("tier", tier)
	s.addRule("other", "{labels: {other: {value: one}}}")
	s.awaitStatus("tier", v1alpha1.ReasonPending+" matched=8 pending=8")
	s.eventually(func(t assert.TestingT) { assert.Greater(t, s.metric("nodelabeler_node_write_failures_total"), 16.0) })
	require.NoError(t, shared.api.Delete(t.Context(), ruleNamed("tier")))
	s.awaitRuleGone("tier")
	assert.NotContains(t, s.calls(s.began), "get nodes", "a refusal leaves no doubt")
}
