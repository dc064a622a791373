package deploy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"
)

func TestWhatRunningDriversNeedOutlivesTheRelease(t *testing.T) {
	var kept []string
	for _, object := range render(t, noCRDs, "--set=sparkop.enabled=true") {
		if object.GetAnnotations()["helm.sh/resource-policy"] == "keep" {
			kept = append(kept, object.GetKind()+" "+object.GetName())
		}
	}
	assert.ElementsMatch(t, []string{
		"ServiceAccount spark", "RoleBinding nodewell-spark-driver", "ClusterRole nodewell-spark-driver",
		"ClusterRole nodewell-spark-kueue-reader", "ClusterRoleBinding nodewell-spark-kueue-reader",
	}, kept)
}

func TestKueueMayReadTheSparkKindsUnlessItIsOff(t *testing.T) {
	subjects := func(values string) (found []rbacv1.Subject) {
		for _, binding := range decode[rbacv1.ClusterRoleBinding](t, render(t, noCRDs, "--set=sparkop.enabled=true,"+values), "ClusterRoleBinding") {
			if binding.Name == "nodewell-spark-kueue-reader" {
				found = binding.Subjects
			}
		}
		return found
	}
	assert.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "queues", Name: "kueue-controller-manager"}}, subjects("sparkop.kueueServiceAccount.namespace=queues"))
	assert.Empty(t, subjects("sparkop.kueue=false"))
}
