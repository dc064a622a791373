package pods

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestAContainersOwnRestartPolicyDecidesWhetherItHasFinished(t *testing.T) {
	const in, notIn = corev1.ContainerRestartRuleOnExitCodesOpIn, corev1.ContainerRestartRuleOnExitCodesOpNotIn
	rule := func(operator corev1.ContainerRestartRuleOnExitCodesOperator, code int32) []corev1.ContainerRestartRule {
		return []corev1.ContainerRestartRule{{
			Action:    corev1.ContainerRestartRuleActionRestart,
			ExitCodes: &corev1.ContainerRestartRuleOnExitCodes{Operator: operator, Values: []int32{code}},
		}}
	}
	restartsAll := []corev1.PodCondition{{Type: corev1.AllContainersRestarting, Status: corev1.ConditionTrue}}
	for name, tc := range map[string]struct {
		pod        corev1.RestartPolicy
		own        corev1.ContainerRestartPolicy
		rules      []corev1.ContainerRestartRule
		conditions []corev1.PodCondition
		finished   bool
	}{
		"it restarts in a pod that does not": {pod: "Never", own: "Always"},
		"or on failure":                      {pod: "Never", own: "OnFailure"},
		"it does not in a pod that does":     {pod: "Always", own: "Never", finished: true},
		"a rule names the code":              {pod: "Never", own: "Never", rules: rule(in, 3)},
		"a rule names another":               {pod: "Never", own: "Never", rules: rule(in, 4), finished: true},
		"a rule excepts the code":            {pod: "Never", own: "Never", rules: rule(notIn, 3), finished: true},
		"a rule excepts another":             {pod: "Never", own: "Never", rules: rule(notIn, 0)},
		"another container restarts all":     {pod: "Never", own: "Never", conditions: restartsAll},
	} {
		p := Summarize(&corev1.Pod{
			Spec: corev1.PodSpec{RestartPolicy: tc.pod, Containers: []corev1.Container{{Name: "ray", RestartPolicy: &tc.own, RestartPolicyRules: tc.rules}}},
			Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: tc.conditions, ContainerStatuses: []corev1.ContainerStatus{
				{Name: "ray", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 3}}},
			}},
		})
		assert.Equal(t, tc.finished, p.Finished != "", name)
	}
}
