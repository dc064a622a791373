package driver

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
)

// memoryBudget is what one spec may cost. The chart's limit holds as many as there are workers.
const memoryBudget = 32 << 20

func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func raw(format string, args ...any) *k8sruntime.RawExtension {
	return &k8sruntime.RawExtension{Raw: fmt.Appendf(nil, format, args...)}
}

func setEach(spec *sparkv1.ApplicationSpec, n int, key string) {
	for i := range n {
		spec.SparkConf[fmt.Sprintf(key, i)] = fmt.Sprint("v", i)
	}
}

func TestWhatWouldExpandIsRefusedByNameBeforeItDoes(t *testing.T) {
	type spec = sparkv1.ApplicationSpec
	long := strings.Repeat("x", 100_000)
	for title, c := range map[string]struct {
		want string
		edit func(*spec)
	}{
		"version": {"spec.runtimeVersions.sparkVersion", func(s *spec) {
			s.RuntimeVersions.SparkVersion, s.SparkConf[k+"container.image"] = long, strings.Repeat("{{SPARK_VERSION}}", 1000)
		}},
		"id": {"spark.app.id", func(s *spec) {
			s.SparkConf["spark.app.id"], s.SparkConf[k+"driver.annotation.a"] = long, strings.Repeat("{{APP_ID}}", 1000)
		}},
		"claim name": {"options.claimName", func(s *spec) {
			const volume = k + "driver.volumes.persistentVolumeClaim.a."
			s.SparkConf[volume+"mount.path"], s.SparkConf[volume+"options.claimName"] = "/a", strings.Repeat("OnDemand", 100_000)
		}},
		"properties":  {"spec.sparkConf", func(s *spec) { setEach(s, 5001, "key%d") }},
		"file":        {"spec.sparkConf", func(s *spec) { s.SparkConf["a"] = strings.Repeat("=", 600_000) }},
		"directories": {"spark.local.dir", func(s *spec) { s.SparkConf["spark.local.dir"] = strings.Repeat("a,", 100_000) }},
		"volumes":     {k + "driver.volumes.", func(s *spec) { setEach(s, 4000, k+"driver.volumes.emptyDir.v%d.mount.path") }},
		"labels":      {"labels", func(s *spec) { setEach(s, 4000, k+"driver.label.l%d") }},
		"objects": {"spec.configMapSpecs", func(s *spec) {
			setEach(s, 200, k+"driver.label.l%d")
			for i := range 10_000 {
				s.ConfigMapSpecs = append(s.ConfigMapSpecs, sparkv1.ConfigMapSpec{Name: fmt.Sprint("c", i)})
			}
		}},
		"containers": {"spec.driverSpec.podTemplateSpec", func(s *spec) {
			s.DriverSpec.PodTemplateSpec = raw(`{"spec":{"containers":[%s{}]}}`, strings.Repeat("{},", 100_000))
		}},
		"nesting": {"spec.executorSpec.podTemplateSpec", func(s *spec) {
			s.ExecutorSpec.PodTemplateSpec = raw("%s1%s", strings.Repeat(`{"`+long[:100]+`":`, 2000), strings.Repeat("}", 2000))
		}},
		"long key over a long list": {"spec.driverSpec.podTemplateSpec", func(s *spec) {
			s.DriverSpec.PodTemplateSpec = raw(`{%q:[%s1]}`, long, strings.Repeat("1,", 2000))
		}},
	} {
		a := app(t, "", "")
		c.edit(&a.Spec)
		var err error
		assert.Less(t, allocated(func() { _, err = Build(a, nil) }), uint64(memoryBudget), title)
		assert.Less(t, allocated(func() { _, _ = PodSets(a) }), uint64(memoryBudget), title)
		if assert.Error(t, err, title) {
			assert.Contains(t, fmt.Sprintf("%.300s", err), c.want, title)
		}
	}
}

func TestALargeSpecWithinTheLimitsIsBuilt(t *testing.T) {
	a := app(t, "", "")
	setEach(&a.Spec, 4000, "key%d")
	setEach(&a.Spec, 200, k+"driver.label.l%d")
	setEach(&a.Spec, 100, k+"driver.volumes.emptyDir.v%d.mount.path")
	a.Spec.Jars = strings.Repeat("s3:a.jar,", 2000)
	for i := range 100 {
		a.Spec.ConfigMapSpecs = append(a.Spec.ConfigMapSpecs, sparkv1.ConfigMapSpec{Name: fmt.Sprint("c", i)})
	}
	a.Spec.DriverSpec.PodTemplateSpec = raw(`{"spec":{"containers":[{"env":[%s{"name":"Z"}]}]}}`, strings.Repeat(`{"name":"A","value":"a"},`, 1000))
	assert.Less(t, allocated(func() { build(t, a) }), uint64(memoryBudget))
}

func FuzzAnySpecIsBuiltOrRefusedWithinItsBudget(f *testing.F) {
	for _, seed := range []string{
		`{"mainClass":"M","runtimeVersions":{"sparkVersion":"4"},"sparkConf":{"K.container.image":"s:{{SPARK_VERSION}}","K.driver.label.a":"{{APP_ID}}","spark.local.dir":"/a,/b"}}`,
		`{"pyFiles":"s3:a,s3:b","files":"s3:c","driverArgs":["$(A)"],"sparkConf":{"spark.app.id":"a","spark.executor.memory":"1g","K.executor.limit.cores":"2"}}`,
		`{"sparkConf":{"K.driver.volumes.persistentVolumeClaim.a.options.claimName":"OnDemand","K.driver.secretKeyRef.A":"a:b","spark.driver.resource.gpu.amount":"1"}}`,
		`{"driverSpec":{"podTemplateSpec":{"spec":{"containers":[{"resources":{"limits":{"cpu":"1e9"}}}]}}},"executorSpec":{"podTemplateSpec":{}},"configMapSpecs":[{"name":"a"}]}`,
		`{"driverHttpRouteList":[{"serviceMetadata":{"name":"s"},"serviceSpec":{"ports":[{"port":1}]},"httpRouteMetadata":{"name":"r"},"httpRouteSpec":{"parentRefs":[{}]}}]}`,
	} {
		f.Add(strings.ReplaceAll(seed, "K.", k))
	}
	f.Fuzz(func(t *testing.T, text string) {
		a := app(t, "", "")
		if json.Unmarshal([]byte(text), &a.Spec) != nil {
			t.Skip("the API server would refuse it")
		}
		before := a.DeepCopy()
		require.Less(t, allocated(func() {
			objects, err := Build(a, nil)
			assert.NotEqual(t, objects == nil, err == nil)
			_, _ = PodSets(a)
		}), uint64(memoryBudget))
		assert.Equal(t, before, a)
	})
}
