package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewell-io/nodewell/tools/fleet"
	"github.com/nodewell-io/nodewell/tools/kubectl-nodewell/internal/why"
)

func (s *site) testWhyPod(t *testing.T) {
	allGPUs := func(name string) string {
		return strings.Replace(pod(name, "nodeSelector: {kubernetes.io/hostname: "+gated+"}, tolerations: [{operator: Exists}]"),
			"image: x", "image: x, resources: {limits: {nvidia.com/gpu: 8}}", 1)
	}
	s.apply(t, allGPUs("train-1"))
	first := s.awaitPod(t, "train-1", isRunning)
	s.runtime.Run(first)
	s.says(t, "why train-1", "pod/train-1 is Running, and waits for nothing.")
	s.says(t, "explain "+gated, "default/train-1 ACTIVE")
	require.NoError(t, s.Client.CoreV1().Pods(first.Namespace).Delete(t.Context(), first.Name, *metav1.NewDeleteOptions(0)))
	s.says(t, "explain "+gated, "default/train-1 FORCE_DELETED true nvidia.com/gpu=8")
	s.apply(t, allGPUs("train-2"))
	s.says(t, "why train-2", "pod/train-2 waits for a pod to stop", "In the way: train-1 (force deleted)", "kubectl nodewell explain "+gated+"\n")
	s.runtime.Stop(first)

	s.apply(t, pod("picky", "nodeSelector: {kubernetes.io/os: linux, "+rack+": r404}"))
	s.says(t, "why pod picky", "waits for a label:\n No Node has "+rack+"=r404.")
	assert.Equal(t, why.Label, decode[why.Report](t, s, "why", "po/picky").Findings[0].WaitsFor)

	// A tenant has no access to Nodewell, and still hears what the pod itself shows.
	s.kubectl(t, "create", "role", "tenant", "--verb=get", "--resource=pods")
	s.kubectl(t, "create", "rolebinding", "tenant", "--role=tenant", "--user=tenant")
	s.says(t, "why picky --as=tenant", "didn't match Pod's node affinity/selector", "Not known:", `cannot list resource "events"`)
	assert.Contains(t, s.refused(t, "why", "-n", "kube-system", "picky"), "in the namespace kube-system")

	s.apply(t, strings.Replace(pod("broker", "nodeName: "+fleet.Name(0)), "name: broker", "name: broker, annotations: {nodewell.io/node-labels: '"+rack+", kubernetes.io/hostname'}", 1))
	s.says(t, "why broker", "Its Node, "+fleet.Name(0)+", lacks "+rack+".")

	s.apply(t, pod("odd", "schedulerName: none"))
	s.kubectl(t, "patch", "pod/odd", "--subresource=status", `--patch={"status": {"conditions": [{"type": "PodScheduled", "status": "False", "message": "a\u001b[2J\u009b1m\rb"}]}}`)
	s.says(t, "why odd", `a\x1b[2J\u009b1m\rb`)
	for _, format := range []string{"json", "yaml"} {
		assert.False(t, strings.ContainsAny(s.ask(t, "why", "odd", "-o", format), "\x1b\u009b\r"), format)
	}
}

const rayClusterSpec = `{rayVersion: 2.54.0, headGroupSpec: {template: {spec: {containers: [{name: ray, image: ray}]}}},
  workerGroupSpecs: [{groupName: g, replicas: 3, labelRefs: [{valueFrom: {nodeRef: {fieldPath: "metadata.labels['` + rack + `']"}}}],
    template: {spec: {nodeSelector: {` + fleet.PoolLabel + `: pool-08}, containers: [{name: ray, image: ray}]}}}]}`

func (s *site) testWhyRay(t *testing.T) {
	s.apply(t, "apiVersion: ray.io/v1\nkind: RayJob\nmetadata: {name: tune}\nspec: {entrypoint: x, rayClusterSpec: "+rayClusterSpec+"}")
	s.says(t, "why rayjob/tune", "Workers of group g cannot start", " and 2 more wait for a label:\n Its Node, "+fleet.Name(8)+", lacks "+rack+".")

	s.apply(t, "apiVersion: ray.io/v1\nkind: RayService\nmetadata: {name: serve}\nspec: {serveConfigV2: 'applications: []', rayClusterConfig: "+rayClusterSpec+"}")
	s.says(t, "why rayservices.ray.io serve", "rayservice/serve is NotReady.", "lacks "+rack)

	s.apply(t, "apiVersion: ray.io/v1\nkind: RayCronJob\nmetadata: {name: nightly}\nspec: {schedule: '0 3 1 1 *', jobTemplate: {entrypoint: x, rayClusterSpec: "+rayClusterSpec+"}}")
	s.says(t, "why raycronjob/nightly", "by the schedule 0 3 1 1 *")
	s.apply(t, "apiVersion: ray.io/v1\nkind: RayCronJob\nmetadata: {name: never}\nspec: {schedule: '0 3 31 2 *', jobTemplate: {entrypoint: x, rayClusterSpec: "+rayClusterSpec+"}}")
	s.says(t, "why raycronjob/never", "raycronjob/never is Invalid.", "somebody to mend it", "a day that never comes")

	s.apply(t, "apiVersion: ray.io/v1\nkind: RayCluster\nmetadata: {name: idle}\nspec: {suspend: true, "+strings.Replace(rayClusterSpec[1:], "pool-08", "pool-10", 1))
	s.says(t, "why RayCluster/idle", "raycluster/idle is Suspended.", `kubectl patch -n default raycluster/idle --type merge -p '{"spec": {"suspend": false}}'`)
	s.kubectl(t, "label", "node", fleet.Name(10), rack+"=by-hand")
	s.kubectl(t, "patch", "raycluster/idle", "--type=merge", `--patch={"spec": {"suspend": false}}`)
	s.says(t, "why raycluster/idle", "raycluster/idle is Ready, and waits for nothing.")
}

func (s *site) testWhySpark(t *testing.T) {
	s.apply(t, `{apiVersion: spark.apache.org/v1, kind: SparkApplication, metadata: {name: pi, labels: {kueue.x-k8s.io/queue-name: spark}},
  spec: {runtimeVersions: {sparkVersion: 4.2.0}, pyFiles: "local:///pi.py", sparkConf: {spark.kubernetes.container.image: spark}}}`)
	s.says(t, "why sparkapp/pi", "waits for quota", "Kueue has yet to try it")
	// In Kueue's place.
	setStatus := func(status string) {
		s.kubectl(t, "patch", "workload/sparkapplication-pi", "--subresource=status", "--type=merge", `--patch={"status": {`+status+`}}`)
	}
	const at = `"lastTransitionTime": "2026-01-01T00:00:00Z"`
	setStatus(`"conditions": [{"type": "QuotaReserved", "status": "False", "reason": "Pending", "message": "insufficient unused quota for cpu in flavor any, 2 more needed", ` + at + `}]`)
	s.says(t, "why sparkapp/pi", "Workload sparkapplication-pi has no quota: insufficient unused quota for cpu", "kubectl describe localqueue -n default spark")
	setStatus(`"admission": {"clusterQueue": "batch", "podSetAssignments": [{"name": "driver"}, {"name": "executor"}]}, "conditions": [
		{"type": "QuotaReserved", "status": "True", "reason": "R", "message": "", ` + at + `}, {"type": "Admitted", "status": "True", "reason": "R", "message": "", ` + at + `}]`)
	s.says(t, "why sparkapp/pi", "sparkapplication/pi is RunningHealthy, and waits for nothing.")

	s.apply(t, `{apiVersion: spark.apache.org/v1, kind: SparkCluster, metadata: {name: shared}, spec: {suspend: true, runtimeVersions: {sparkVersion: 4.2.0},
  clusterTolerations: {instanceConfig: {initWorkers: 1, minWorkers: 1, maxWorkers: 1}}, sparkConf: {spark.kubernetes.container.image: spark}}}`)
	s.says(t, "why sparkcluster/shared", "waits for somebody to resume it")
}
