package deploy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodewell-io/nodewell/nodelabeler/api/v1alpha1"
)

func TestNodeLabelerAloneHasNoAgentToWaitFor(t *testing.T) {
	all := render(t, noCRDs, "--set=nodelabeler.enabled=true")
	assert.Empty(t, all.names("DaemonSet"))
	for _, d := range decode[appsv1.Deployment](t, all, "Deployment") {
		if d.Name == "nodelabeler" {
			assert.Contains(t, d.Spec.Template.Spec.Containers[0].Args, "--default-rules=topology")
		}
		assert.Empty(t, d.Spec.Template.Spec.Tolerations, d.Name)
	}
}

func TestThoseWhoRemoveTheStartupTaintTolerateItAndNeedNoDNS(t *testing.T) {
	all := render(t, noCRDs, "--set=nodelabeler.enabled=true,nodelabeler-agent.enabled=true,nodelabeler.startupTaint.enabled=true")
	assert.Len(t, all.names("Deployment", "DaemonSet"), 3)
	for _, d := range decode[appsv1.Deployment](t, all, "Deployment", "DaemonSet") {
		pod := d.Spec.Template.Spec
		assert.Contains(t, pod.Tolerations, corev1.Toleration{Key: v1alpha1.DefaultStartupTaint, Operator: corev1.TolerationOpExists}, d.Name)
		for _, arg := range pod.Containers[0].Args {
			if strings.Contains(arg, "-address=") {
				assert.Contains(t, arg, "_SERVICE_HOST)")
				assert.True(t, *pod.EnableServiceLinks, d.Name)
			}
		}
		if d.Name != "nodelabeler-agent" {
			continue
		}
		assert.False(t, *pod.AutomountServiceAccountToken)
		assert.True(t, *pod.SecurityContext.RunAsNonRoot)
		for _, mount := range pod.Containers[0].VolumeMounts {
			assert.True(t, mount.ReadOnly, mount.Name)
		}
	}
}

func TestTheRecordOfDeletedRulesGoesWithTheReleaseAndOutlastsAnUpgrade(t *testing.T) {
	const name = "nodelabeler-deletions"
	all := render(t, noCRDs, "--set=nodelabeler.enabled=true")
	assert.Contains(t, all.names("Role"), name)
	assert.Contains(t, all.names("ConfigMap"), name)
	for _, configMap := range decode[corev1.ConfigMap](t, all, "ConfigMap") {
		if configMap.Name == name {
			assert.Nil(t, configMap.Data)
			assert.Empty(t, configMap.Annotations)
		}
	}
}
