package build

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestPodDefaultsAreTakenAsTyped(t *testing.T) {
	o, err := parse(t, `---
defaultPodLabels: {centre: 0410, chart: 1.10, gpu: no, 007: on}
defaultPodAnnotations: {account: 012345678901, build: 12e3, since: 2027-01-02}
defaultContainerEnvs: [{name: PYTHON, value: 3.10}, {name: N, value: y}]
headSidecarContainers:
- {name: logs, image: logs, args: [0022], tty: yes, ports: [{containerPort: 80}], resources: {limits: {cpu: 0.5}}}
---
`)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"centre": "0410", "chart": "1.10", "gpu": "no", "007": "on"}, o.Defaults.Labels)
	assert.Equal(t, map[string]string{"account": "012345678901", "build": "12e3", "since": "2027-01-02"}, o.Defaults.Annotations)
	assert.Equal(t, []corev1.EnvVar{{Name: "PYTHON", Value: "3.10"}, {Name: "N", Value: "y"}}, o.Defaults.Env)
	sidecar := o.Defaults.HeadSidecars[0]
	assert.Equal(t, []string{"0022"}, sidecar.Args)
	assert.True(t, sidecar.TTY)
	assert.EqualValues(t, 80, sidecar.Ports[0].ContainerPort)
	assert.Equal(t, "500m", sidecar.Resources.Limits.Cpu().String())
}

func TestACommentInPodDefaultsMayHaveAnyEncoding(t *testing.T) {
	o, err := parse(t, "# Caf\xe9, in Windows-1252.\ndefaultPodLabels: {a: b}")
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "b"}, o.Defaults.Labels)
}

func TestBadPodDefaultsAreRefusedWithTheField(t *testing.T) {
	for text, want := range map[string]string{
		"defaultPodLabels: {a: b}\n---\ndefaultPodAnnotations: {c: d}":                 "line 3: a second document",
		"defaultPodLabels: {team: data science}":                                       `defaultPodLabels: Invalid value: "data science"`,
		"defaultPodAnnotations: {a b: c}":                                              `defaultPodAnnotations: Invalid value: "a b"`,
		"defaultPodLabels:\n  a: b\n  a: c":                                            `line 3 has the key "a" already set on line 2`,
		"defaultPodAnnotations: {owner: Ren\xe9e}":                                     "line 1: defaultPodAnnotations.owner: it is not UTF-8",
		"workerSidecarContainers: [{name: logs}]":                                      "workerSidecarContainers[0].image: Required",
		"defaultPodLabels: {a: [b]}":                                                   "defaultPodLabels[a]",
		"defaultContainerEnvs: [{value: b}]":                                           "defaultContainerEnvs[0].name",
		"workerSidecarContainers: [{name: a}, {name: a}]":                              "workerSidecarContainers[1].name: Duplicate",
		"headSidecarContainers: [{name: Logs}]":                                        "headSidecarContainers[0].name",
		"headSidecarContainers: [{name: a, imgae: b}]":                                 `unknown field "headSidecarContainers[0].imgae"`,
		"headSidecarContainers: [{name: a, resources: {limits: {cpu: '1e-9999999'}}}]": "resources.limits[cpu]",
		strings.Repeat("#", 1<<20+1):                                                   "over the limit",
	} {
		_, err := parse(t, text)
		assert.ErrorContains(t, err, want, "%.80s", text)
	}
}
