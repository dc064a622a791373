package main

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/nodelabeler/api/v1alpha1"
	"github.com/nodewell-io/nodewell/tools/faultproxy"
)

// deleteAsTheFinalizerIsAdded creates a rule and begins a plain delete of it. A webhook
// keeps the finalizer off until then, and holds the delete up until finish is called.
func (s *site) deleteAsTheFinalizerIsAdded(name, spec string) (finish func()) {
	var deleting atomic.Bool
	finished := make(chan struct{})
	letGo := sync.OnceFunc(func() { close(finished) })
	hook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review reviewv1.AdmissionReview
		assert.NoError(s, json.NewDecoder(r.Body).Decode(&review))
		if review.Request.Operation == reviewv1.Delete {
			deleting.Store(true)
			<-finished
		}
		review.Response = &reviewv1.AdmissionResponse{UID: review.Request.UID, Allowed: deleting.Load()}
		_ = json.NewEncoder(w).Encode(review)
	}))
	configs := s.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	s.Cleanup(func() {
		letGo()
		assert.NoError(s, configs.Delete(context.Background(), "slow", metav1.DeleteOptions{}))
		hook.Close()
	})
	_, err := configs.Create(s.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "slow"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "slow.example.com", TimeoutSeconds: new(int32(30)), FailurePolicy: new(admissionv1.Ignore),
			ClientConfig: admissionv1.WebhookClientConfig{URL: &hook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: hook.Certificate().Raw})},
			SideEffects:  new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Update, admissionv1.Delete},
				Rule:       admissionv1.Rule{APIGroups: []string{"*"}, APIVersions: []string{"*"}, Resources: []string{"nodelabelrules"}},
			}},
		}},
	}, metav1.CreateOptions{})
	require.NoError(s, err)
	s.eventually(func(t assert.TestingT) {
		err := shared.api.Patch(s.Context(), ruleNamed("topology"), client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
		assert.ErrorContains(t, err, "slow.example.com")
	})

	s.addRule(name, spec)
	deleted := make(chan error, 1)
	go func() { deleted <- shared.api.Delete(s.Context(), ruleNamed(name)) }()
	return func() {
		letGo()
		require.NoError(s, <-deleted)
	}
}

func TestLabelsGoWithARuleWhoseFinalizerTheAPIServerOverlooked(t *testing.T) {
	s := newSite(t)
	s.addNode("a", nil)
	s.start("--enable-taints")
	s.awaitStatus("topology", "Applied")
	finish := s.deleteAsTheFinalizerIsAdded("tier", "{labels: {tier: {value: gold}}, taints: [{key: tier, effect: NoSchedule}]}")
	s.awaitLabel("a", "tier", "gold")
	finish()

	s.awaitLabel("a", "tier", "")
	s.awaitRuleGone("tier")
	assert.Empty(t, s.node("a").Spec.Taints)
	assert.NotContains(t, s.node("a").Annotations, v1alpha1.OwnedAnnotation)
}

func TestANewRuleThatVanishesUnseenComesBackHeld(t *testing.T) {
	s := newSite(t)
	s.addNode("a", nil)
	s.start()
	s.awaitStatus("topology", "Applied")
	finish := s.deleteAsTheFinalizerIsAdded("tier", tier)
	s.awaitLabel("a", "tier", "gold")
	s.labeler.Kill()
	finish()
	s.awaitRuleGone("tier")

	require.NoError(t, s.labeler.Restart(t.Context()))
	held := s.awaitStatus("tier", "Held held=1")
	assert.Contains(t, s.node("a").Labels, "tier")
	s.approve(held)
	s.awaitRuleGone("tier")
	assert.NotContains(t, s.node("a").Labels, "tier")
}

func TestLabelsGoWithARuleThatIsDeletedAfterARestartWhileTheCacheIsBehind(t *testing.T) {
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
	s.labeler.Kill()
	require.NoError(t, shared.api.Delete(t.Context(), ruleNamed("tier")))
	require.NoError(t, s.labeler.Restart(t.Context()))
	s.awaitRuleGone("tier")

	t.Log("Only the leader after next sees the label")
	s.labeler.Kill()
	upstream.Set(faultproxy.Fault{})
	require.NoError(t, s.labeler.Restart(t.Context()))
	s.awaitLabel("a", "tier", "")
	s.awaitRuleGone("tier")
}

func TestARuleThatIsMerelyAbsentKeepsItsLabels(t *testing.T) {
	s := newSite(t)
	s.addNodes(3, nil)
	s.addNode("old", labels{"old": "1"})
	s.patch(s.node("old"), `metadata: {annotations: {nodewell.io/owned-labels: '{"from-an-earlier-install":{"":"old"}}'}}`)
	s.start()
	s.addRule("tier", tier)
	s.awaitStatus("tier", "Applied matched=4 applied=4")
	before := s.versions()

	t.Log("Somebody takes the finalizer off a held rule")
	require.NoError(t, shared.api.Delete(t.Context(), ruleNamed("tier")))
	s.awaitStatus("tier", "Held held=4")
	s.patch(ruleNamed("tier"), "metadata: {finalizers: null}")
	require.NoError(t, s.labeler.Restart(t.Context()))
	for _, name := range []string{"first", "second"} { // Each takes a round of statuses.
		s.addRule(name, "{dryRun: true, labels: {a: {value: b}}}")
		s.awaitStatus(name, "DryRun matched=4 pending=4")
	}
	assert.Equal(t, before, s.versions())
	var list v1alpha1.NodeLabelRuleList
	require.NoError(t, shared.api.List(t.Context(), &list))
	assert.Len(t, list.Items, 3)
}
