//go:build peer

package compat

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// A sample is a RayCluster, in a namespace named after its file.
type sample struct {
	cluster *unstructured.Unstructured
	// accounts are the ServiceAccounts of the same file, without which an operator may wait.
	accounts []*unstructured.Unstructured
}

func (s sample) namespace() string { return s.cluster.GetNamespace() }

func (s sample) copyTo(namespace string) sample {
	s.cluster = s.cluster.DeepCopy()
	s.cluster.SetNamespace(namespace)
	return s
}

// groups returns the cluster's own worker groups, not copies.
func groups(cluster *unstructured.Unstructured) (groups []map[string]any) {
	list, _ := cluster.Object["spec"].(map[string]any)["workerGroupSpecs"].([]any)
	for _, group := range list {
		groups = append(groups, group.(map[string]any))
	}
	return groups
}

func setting(t *testing.T, name string) string {
	t.Helper()
	value := os.Getenv(name)
	require.NotEmpty(t, value, "%s must be set; see make compat in docs/contributing.md", name)
	return value
}

// loadSamples reads the RayClusters in $SAMPLES, and those inside its RayJobs and RayServices.
func loadSamples(t *testing.T) (samples []sample) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(setting(t, "SAMPLES"), "*.yaml"))
	require.NoError(t, err)
	for _, file := range files {
		namespace := strings.ReplaceAll(strings.TrimSuffix(filepath.Base(file), ".yaml"), ".", "-")
		var clusters, accounts []*unstructured.Unstructured
		for _, object := range readObjects(t, file) {
			if cluster := clusterIn(object); cluster != nil {
				clusters = append(clusters, cluster)
			} else if object.GetKind() == "ServiceAccount" {
				accounts = append(accounts, object)
			}
		}
		for i, cluster := range clusters {
			samples = append(samples, sample{cluster, accounts}.copyTo(namespace+strings.Repeat("-next", i)))
		}
	}
	require.NotEmpty(t, samples, "SAMPLES holds no RayCluster")
	return samples
}

func readObjects(t *testing.T, path string) (objects []*unstructured.Unstructured) {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	for decoder := yaml.NewYAMLOrJSONDecoder(file, 4096); ; {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err, path)
		if object != nil {
			objects = append(objects, object)
		}
	}
}

func clusterIn(object *unstructured.Unstructured) *unstructured.Unstructured {
	if object.GetKind() == "RayCluster" {
		return object
	}
	name := cmp.Or(object.GetName(), object.GetGenerateName()+"x")
	for _, field := range []string{"rayClusterSpec", "rayClusterConfig"} {
		if spec, found, _ := unstructured.NestedMap(object.Object, "spec", field); found {
			return &unstructured.Unstructured{Object: map[string]any{
				"apiVersion": "ray.io/v1", "kind": "RayCluster", "metadata": map[string]any{"name": name}, "spec": spec,
			}}
		}
	}
	return nil
}

// withWorkers adds a copy of each sample that has an empty group, with a replica there.
func withWorkers(samples []sample) []sample {
	for _, s := range samples {
		scaled, changed := s.copyTo(s.namespace()+"-scaled"), false
		for _, group := range groups(scaled.cluster) {
			if replicas, _ := group["replicas"].(int64); replicas == 0 {
				group["replicas"], changed = int64(1), true
			}
		}
		if changed {
			samples = append(samples, scaled)
		}
	}
	return samples
}
