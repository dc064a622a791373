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
)

// A greeter is the manual's example of a RayService, made to fit the rig, and a client
// that calls it without pause.
type greeter struct {
	t       *testing.T
	service *rayv1.RayService
}

const greeterURL = "http://greeter-serve-svc:8000"

// startGreeter returns once the client has had an answer. The changes are made to the service first.
func startGreeter(t *testing.T, namespace, rayImage string, changes ...func(*rayv1.RayService)) *greeter {
	t.Helper()
	manifest, code, _ := strings.Cut(readFile(t, checkout+"/deploy/examples/ray-service.yaml"), "\n---\n")
	kubectlWithInput(t, code, "create", "--namespace="+namespace, "--filename=-")
	g := &greeter{t: t, service: &rayv1.RayService{}}
	require.NoError(t, yaml.UnmarshalStrict([]byte(manifest), g.service))
	g.service.Namespace, g.service.Spec.RayClusterDeletionDelaySeconds = namespace, new(int32(10))
	head := &g.service.Spec.RayClusterSpec.HeadGroupSpec
	head.RayStartParams = map[string]string{"num-cpus": "1", "object-store-memory": "100000000"}
	pod := &head.Template.Spec
	pod.TerminationGracePeriodSeconds = new(int64(2))
	pod.Containers[0].Image = rayImage
	pod.Containers[0].Resources = rayClusterIn(t, namespace, rayImage).Spec.HeadGroupSpec.Template.Spec.Containers[0].Resources
	for _, change := range changes {
		change(g.service)
	}
	createRayObject(t, g.service)

	eventually(t, "the service answers", func(c *assert.CollectT) {
		status := g.refresh(c)
		require.Positive(c, status.NumServeEndpoints, "%+v", status.Conditions)
		head := listPods(c, namespace, rayHeads+",ray.io/cluster="+status.ActiveServiceStatus.RayClusterName)
		require.NotEmpty(c, head)
		kubectl(c, "exec", "--namespace="+namespace, head[0].Name, "--", "wget", "-qO-", "--tries=1", "--timeout=5", greeterURL)
	})
	require.NoError(t, kube.Create(interrupted, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "steady", Labels: map[string]string{"app": "steady"}},
		Spec: corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{
			Name: "client", Image: rayImage, Command: []string{"python", "-c", readFile(t, "testdata/steady.py"), greeterURL},
		}}},
	}))
	awaitReadyPods(t, namespace, "app=steady", 1)
	g.awaitAnswer("Hello from " + g.activeCluster())
	return g
}

func (g *greeter) refresh(t require.TestingT) rayv1.RayServiceStatuses {
	var fresh rayv1.RayService
	require.NoError(t, kube.Get(interrupted, client.ObjectKeyFromObject(g.service), &fresh))
	*g.service = fresh
	return fresh.Status
}

func (g *greeter) activeCluster() string { return g.service.Status.ActiveServiceStatus.RayClusterName }

func (g *greeter) edit(change func(*rayv1.RayService)) {
	g.t.Helper()
	before := g.service.DeepCopy()
	change(g.service)
	require.NoError(g.t, kube.Patch(interrupted, g.service, client.MergeFrom(before)))
}

// answers returns a line for each request so far.
func (g *greeter) answers(t require.TestingT) string {
	return kubectl(t, "logs", "--namespace="+g.service.Namespace, "steady")
}

func (g *greeter) awaitAnswer(text string) {
	g.t.Helper()
	eventually(g.t, "the client hears "+text, func(c *assert.CollectT) { assert.True(c, strings.Contains(g.answers(c), text)) }) //nolint:testifylint // Contains would print every line.
}

func (g *greeter) requireNoRequestLost() {
	g.t.Helper()
	all := g.answers(g.t)
	g.t.Logf("%d requests, %d lost", strings.Count(all, "\n")+1, strings.Count(all, "LOST"))
	for line := range strings.Lines(all) {
		require.NotContains(g.t, line, "LOST")
	}
}

// greetInFrench is an edit that is applied in place.
func greetInFrench(s *rayv1.RayService) {
	s.Spec.ServeConfigV2 = strings.Replace(s.Spec.ServeConfigV2, "Hello", "Bonjour", 1)
}
