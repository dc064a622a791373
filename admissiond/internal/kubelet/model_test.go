package kubelet

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

const byDRA = `status: {extendedResourceClaimStatus: {resourceClaimName: claim, requestMappings: [{containerName: a, resourceName: x.io/none, requestName: r}]}}`

func TestWhatTheKubeletWouldRunIsNotRefused(t *testing.T) {
	required := func(term string) string {
		return "spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + term + "]}}}}"
	}
	const asksNone = "{name: a, resources: {requests: {x.io/none: 1}}}"
	for name, c := range map[string]struct {
		pod  string
		node func(*Node)
	}{
		"a device from DRA, listed as zero":    {pod: "spec: {containers: [" + asksNone + "]}, " + byDRA},
		"the same in an init container":        {pod: "spec: {initContainers: [" + asksNone + "]}, " + byDRA},
		"the same while the plugin is dying":   {"spec: {containers: [" + asksNone + "]}, " + byDRA, func(n *Node) { n.Devices = Resources{"x.io/none": 0} }},
		"a DeviceClass by name":                {pod: "spec: {" + wants("deviceclass.resource.kubernetes.io/gpu: 1") + "}"},
		"a plugin ahead of the Node's status":  {"spec: {containers: [" + asksNone + "]}", func(n *Node) { n.Devices = Resources{"x.io/none": 1} }},
		"Linux on a Node labelled otherwise":   {"spec: {os: {name: linux}, nodeSelector: {kubernetes.io/os: linux}}", func(n *Node) { n.Labels["kubernetes.io/os"] = "other" }},
		"Linux on a Node that lacks the label": {"spec: {nodeSelector: {kubernetes.io/os: linux}}", func(n *Node) { delete(n.Labels, "kubernetes.io/os") }},
		"an unknown resource of Kubernetes":    {pod: "spec: {" + wants("future.kubernetes.io/x: 1") + "}"},
		"an unknown affinity operator":         {pod: required("{matchExpressions: [{key: pool, operator: SemverGt, values: ['1.0']}]}")},
		"a term with only unknown fields":      {pod: required("{}")},
		"an unknown toleration operator": {"spec: {tolerations: [{key: k, operator: SemverGt, value: '1.0'}]}", func(n *Node) {
			n.Taints = []corev1.Taint{{Key: "k", Value: "2.0", Effect: corev1.TaintEffectNoExecute}}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			node := testNode()
			if c.node != nil {
				c.node(&node)
			}
			assert.Nil(t, Check(NewPod(Trim(parse(t, c.pod))), node, nil))
		})
	}
}

func TestOnlyTheMappedContainerGetsItsDeviceFromDRA(t *testing.T) {
	pod := parse(t, `spec: {containers: [{name: a, resources: {requests: {x.io/none: 2, x.io/gpu: 1}}}, {name: b, resources: {requests: {x.io/none: 1}}}]},`+byDRA)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "a", AllocatedResources: pod.Spec.Containers[0].Resources.Requests}}
	before := pod.DeepCopy()
	assert.Equal(t, Resources{"pods": 1, "x.io/gpu": 1, "x.io/none": 1}, NewPod(pod).Requests)
	assert.Equal(t, "OutOfx.io/none", Check(NewPod(pod), testNode(), nil).Reason)
	assert.Equal(t, before, pod)
}

func TestAResizingPodCountsAtWhatIsAllocated(t *testing.T) {
	const (
		spec     = "spec: {containers: [{name: c, resources: {requests: {cpu: 3}}}]}, "
		podLevel = "spec: {resources: {requests: {cpu: 3}}, containers: [{name: c}]}, "
		deferred = "conditions: [{type: PodResizePending, reason: Deferred}], "
		hasOne   = "containerStatuses: [{name: c, allocatedResources: {cpu: 1}, resources: {requests: {cpu: 1}}}]"
	)
	for name, c := range map[string]struct {
		pod string
		cpu int64
	}{
		"deferred":                     {spec + "status: {" + deferred + hasOne + "}", 1000},
		"infeasible":                   {spec + "status: {conditions: [{type: PodResizePending, reason: Infeasible}], " + hasOne + "}", 1000},
		"not yet seen by the kubelet":  {spec + "status: {" + hasOne + "}", 1000},
		"accepted and not yet applied": {spec + "status: {containerStatuses: [{name: c, allocatedResources: {cpu: 3}, resources: {requests: {cpu: 1}}}]}", 3000},
		"shrinking":                    {spec + "status: {containerStatuses: [{name: c, allocatedResources: {cpu: 3}, resources: {requests: {cpu: 4}}}]}", 4000},
		"not started":                  {spec + "status: {containerStatuses: [{name: c}]}", 3000},
		"deferred before it started":   {spec + "status: {" + deferred + "containerStatuses: [{name: c}]}", 0},
		"a sidecar, deferred": {"spec: {initContainers: [{name: c, restartPolicy: Always, resources: {requests: {cpu: 3}}}]}, status: {" +
			deferred + "initContainerStatuses: [{name: c, allocatedResources: {cpu: 1}}]}", 1000},
		"the whole pod, deferred":    {podLevel + "status: {" + deferred + "allocatedResources: {cpu: 1}, resources: {requests: {cpu: 1}}}", 1000},
		"the whole pod, not resized": {podLevel + "status: {" + hasOne + "}", 3000},
	} {
		assert.Equal(t, c.cpu, NewPod(parse(t, c.pod)).Requests["cpu"], name)
	}
}

func TestAPodIsAdmittedAgainAtItsAllocationAlone(t *testing.T) {
	shrinking := parse(t, `spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]},
		status: {containerStatuses: [{name: c, allocatedResources: {cpu: 2}, resources: {requests: {cpu: 4}}}]}`)
	assert.Nil(t, Check(NewPod(shrinking), testNode(), nil))
}
