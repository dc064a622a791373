//go:build e2e

package e2e

import (
	"strings"
	"testing"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/nodewell-io/nodewell/tools/rig"
)

// The service is the manual's example, made to fit the rig.
func TestRayServiceIsUpgradedWithNoRequestLost(t *testing.T) {
	rayImage := image(t, rig.Ray)
	installRayop(t)
	small := newRayCluster(t, rayImage)
	namespace := small.Namespace
	manifest, code, _ := strings.Cut(readFile(t, checkout+"/deploy/examples/ray-service.yaml"), "\n---\n")
	kubectlWithInput(t, code, "create", "--namespace="+namespace, "--filename=-")
	service := &rayv1.RayService{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(manifest), service))
	service.Namespace, service.Spec.RayClusterDeletionDelaySeconds = namespace, new(int32(10))
	head := &service.Spec.RayClusterSpec.HeadGroupSpec
	head.RayStartParams = map[string]string{"num-cpus": "1", "object-store-memory": "100000000"}
	pod := &head.Template.Spec
	pod.TerminationGracePeriodSeconds = new(int64(2))
	pod.Containers[0].Image, pod.Containers[0].Resources = rayImage, small.Spec.HeadGroupSpec.Template.Spec.Containers[0].Resources
	createRayObject(t, service)

	const url = "http://greeter-serve-svc:8000"
	refresh := func(c require.TestingT) {
		var fresh rayv1.RayService
		require.NoError(c, kube.Get(interrupted, client.ObjectKeyFromObject(service), &fresh))
		*service = fresh
	}
	eventually(t, "the service answers", func(c *assert.CollectT) {
		refresh(c)
		require.Positive(c, service.Status.NumServeEndpoints, "%+v", service.Status.Conditions)
		kubectl(c, "exec", "--namespace="+namespace, listPods(c, namespace, rayHeads)[0].Name, "--", "wget", "-qO-", "--tries=1", "--timeout=5", url)
	})
	old := service.Status.ActiveServiceStatus.RayClusterName
	require.NoError(t, kube.Create(interrupted, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "steady", Labels: map[string]string{"app": "steady"}},
		Spec: corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{
			Name: "client", Image: rayImage, Command: []string{"python", "-c", readFile(t, "testdata/steady.py"), url},
		}}},
	}))
	awaitReadyPods(t, namespace, "app=steady", 1)
	answers := func(c require.TestingT) string { return kubectl(c, "logs", "--namespace="+namespace, "steady") }
	awaitAnswer := func(text string) {
		t.Helper()
		eventually(t, "the client hears "+text, func(c *assert.CollectT) { assert.True(c, strings.Contains(answers(c), text)) }) //nolint:testifylint // Contains would print every line.
	}
	edit := func(change func()) {
		t.Helper()
		before := service.DeepCopy()
		change()
		require.NoError(t, kube.Patch(interrupted, service, client.MergeFrom(before)))
	}
	awaitAnswer("Hello from " + old)

	edit(func() {
		service.Spec.ServeConfigV2 = strings.Replace(service.Spec.ServeConfigV2, "Hello", "Bonjour", 1)
	})
	awaitAnswer("Bonjour from " + old)

	edit(func() { service.Spec.RayClusterSpec.HeadGroupSpec.Template.Labels = map[string]string{"version": "2"} })
	eventually(t, "a new cluster is active", func(c *assert.CollectT) {
		refresh(c)
		assert.NotEqual(c, old, service.Status.ActiveServiceStatus.RayClusterName, "%+v", service.Status.Conditions)
	})
	fresh := "Bonjour from " + service.Status.ActiveServiceStatus.RayClusterName
	awaitAnswer(fresh)
	awaitReadyPods(t, namespace, rayHeads, 1)
	served := strings.Count(answers(t), fresh)
	eventually(t, "requests go on without the old cluster", func(c *assert.CollectT) { assert.Greater(c, strings.Count(answers(c), fresh), served+20) })

	all := answers(t)
	t.Logf("%d requests, %d lost", strings.Count(all, "\n")+1, strings.Count(all, "LOST"))
	for line := range strings.Lines(all) {
		require.NotContains(t, line, "LOST")
	}
}
