package localcluster

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	rbacv1ac "k8s.io/client-go/applyconfigurations/rbac/v1"
)

const (
	bindingWebhook = "binding.rayop.nodewell.io"
	clusterWebhook = "raycluster.rayop.nodewell.io"
)

// rayWebhooks takes the webhook server's address and its CA. Like the chart's, both fail open.
const rayWebhooks = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: rayop}
webhooks:
- name: ` + bindingWebhook + `
  clientConfig: {url: "https://%[1]s/mutate-v1-pod-binding", caBundle: %[2]s}
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods/binding], operations: [CREATE]}]
  matchConditions: [{name: worker, expression: "request.name.contains('-worker-')"}]
  failurePolicy: Ignore
  timeoutSeconds: 5
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: rayop}
webhooks:
- name: ` + clusterWebhook + `
  clientConfig: {url: "https://%[1]s/validate-ray-io-v1-raycluster", caBundle: %[2]s}
  rules: [{apiGroups: [ray.io], apiVersions: [v1], resources: [rayclusters], operations: [CREATE, UPDATE]}]
  failurePolicy: Ignore
  timeoutSeconds: 5
  sideEffects: None
  admissionReviewVersions: [v1]
`

// StartRayop starts a replica of rayop that reads from nodeMetadata, and waits until
// it is ready. The flags override the defaults. The cluster needs [Options.CRDs], and
// calls no webhook before [Cluster.RegisterRayWebhooks].
func (c *Cluster) StartRayop(ctx context.Context, nodeMetadata *Daemon, flags ...string) (*Daemon, error) {
	account, err := c.Account(ctx, "rayop", "rayop", "reader")
	if err != nil {
		return nil, err
	}
	leases := rbacv1ac.PolicyRule().WithAPIGroups("coordination.k8s.io").WithResources("leases").WithVerbs("get", "create", "update")
	if err := account.grant(ctx, "leader", leases); err != nil {
		return nil, err
	}
	token, err := account.TokenFile(ctx, NodeMetadataAudience)
	if err != nil {
		return nil, err
	}
	return c.startDaemon(ctx, "./rayop", account, "--webhook-bind-address", append([]string{
		"--leader-elect=false",
		"--webhook-cert-dir=" + c.CertDir,
		"--nodemetadata-address=" + nodeMetadata.Address,
		"--nodemetadata-ca-file=" + c.CAFile,
		"--nodemetadata-token-file=" + token,
	}, flags...))
}

// RegisterRayWebhooks points the API server at rayop's webhooks, and waits until it calls them.
func (c *Cluster) RegisterRayWebhooks(ctx context.Context, rayop *Daemon) error {
	// Without this, calls to an earlier replica would end the wait.
	if err := c.RemoveRayWebhooks(ctx); err != nil {
		return err
	}
	manifest, err := c.writeFile("webhooks-*.yaml", fmt.Appendf(nil, rayWebhooks, rayop.Address, base64.StdEncoding.EncodeToString(c.Config.CAData)))
	if err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, "create", "--validate=false", "--filename="+manifest); err != nil {
		return err
	}
	return c.awaitRayWebhooks(ctx, true)
}

// RemoveRayWebhooks undoes RegisterRayWebhooks: pods are then bound as if the webhook were down.
func (c *Cluster) RemoveRayWebhooks(ctx context.Context) error {
	removed, err := c.Kubectl(ctx, "delete", "--ignore-not-found", "mutatingwebhookconfiguration/rayop", "validatingwebhookconfiguration/rayop")
	if err != nil || removed == "" {
		return err
	}
	return c.awaitRayWebhooks(ctx, false)
}

// awaitRayWebhooks waits for the API server, which reads webhook configurations from a cache.
func (c *Cluster) awaitRayWebhooks(ctx context.Context, called bool) error {
	return until(ctx, func(ctx context.Context) error {
		before, err := c.apiServerMetrics(ctx)
		c.provokeRayWebhooks(ctx)
		after, errAfter := c.apiServerMetrics(ctx)
		if err := errors.Join(err, errAfter); err != nil {
			return err
		}
		for _, webhook := range []string{bindingWebhook, clusterWebhook} {
			const calls = "apiserver_admission_webhook_admission_duration_seconds"
			if grew := after.Sum(calls, "name="+webhook) > before.Sum(calls, "name="+webhook); grew != called {
				return fmt.Errorf("the API server has not seen the change to webhook %s", webhook)
			}
		}
		return nil
	})
}

// provokeRayWebhooks sends a dry run that each webhook matches. The verdicts do not matter.
func (c *Cluster) provokeRayWebhooks(ctx context.Context) {
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "probe-worker-0"}}
	_ = c.Client.CoreV1().Pods(Namespace).Bind(ctx, binding, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	const cluster = `{"apiVersion":"ray.io/v1","kind":"RayCluster","metadata":{"name":"probe"},"spec":{"headGroupSpec":{"template":{}}}}`
	c.Client.Discovery().RESTClient().Post().AbsPath("/apis/ray.io/v1/namespaces", Namespace, "rayclusters").
		Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", "application/json").Body([]byte(cluster)).Do(ctx)
}

func (c *Cluster) apiServerMetrics(ctx context.Context) (Metrics, error) {
	text, err := c.Client.Discovery().RESTClient().Get().AbsPath("/metrics").SetHeader("Accept", "text/plain").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	return parseMetrics(text)
}
