package driver

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
)

// app takes YAML for its properties, in which "K." is short for "spark.kubernetes.", and for its spec.
func app(t *testing.T, conf, spec string) *sparkv1.SparkApplication {
	t.Helper()
	a := &sparkv1.SparkApplication{}
	a.Namespace, a.Name, a.UID = "team", "pi", "uid"
	a.Spec = sparkv1.ApplicationSpec{
		RuntimeVersions: sparkv1.RuntimeVersions{SparkVersion: "4.2.0"}, MainClass: "Main",
		SparkConf: map[string]string{k + "container.image": "spark:{{SPARK_VERSION}}"},
	}
	require.NoError(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{sparkConf: {%s}, %s}", strings.ReplaceAll(conf, "K.", k), spec), &a.Spec))
	return a
}

func build(t *testing.T, a *sparkv1.SparkApplication) *Objects {
	t.Helper()
	objects, err := Build(a, nil)
	require.NoError(t, err)
	return objects
}

func last[T client.Object](t *testing.T, objects *Objects) (found T) {
	t.Helper()
	for _, object := range objects.After {
		if typed, ok := object.(T); ok {
			found = typed
		}
	}
	require.NotNil(t, found)
	return found
}

func propertiesOf(t *testing.T, objects *Objects) []string {
	t.Helper()
	return strings.Split(objects.Properties.Data[propertiesFile], "\n")
}

func spark(objects *Objects) corev1.Container {
	return objects.Pod.Spec.Containers[len(objects.Pod.Spec.Containers)-1]
}

const python = `mainClass: "", pyFiles: "local:///main.py"`

func TestObjectsAreNamedAfterTheAttemptAndNeverVary(t *testing.T) {
	a := app(t, "K.driverEnv.A: a, K.driverEnv.B: b, K.driver.secrets.x: /x, K.driver.secrets.z: /z", "executorSpec: {podTemplateSpec: {}}")
	a.Status.CurrentAttemptSummary = &sparkv1.AttemptSummary{AttemptInfo: sparkv1.AttemptInfo{ID: 2}}
	before, objects := a.DeepCopy(), build(t, a)
	names := []string{objects.Pod.Name}
	for _, object := range append(objects.After, objects.Properties) {
		names = append(names, object.GetName())
		assert.Subset(t, object.GetLabels(), objects.Pod.Labels)
	}
	assert.Equal(t, []string{"pi-2-driver", "pi-2-driver-svc", "pi-2-policy", "pi-2-driver-podspec-conf-map", "pi-2-spark-drv-conf-map"}, names)
	assert.Equal(t, "spark:4.2.0", spark(objects).Image)
	for range 10 {
		assert.Equal(t, objects, build(t, a))
	}
	assert.Equal(t, before, a)
}

func TestLongAndOddNamesStillGiveValidOnes(t *testing.T) {
	a := app(t, "", "")
	a.Name = strings.Repeat("long-name-", 5) + "x"
	assert.Equal(t, "long-name-4k4a6wqoxdzdipkz4xwwhcm2ttuu8wqs17tx", attemptName(a))
	assert.Regexp(t, "^long-name-4k4a6wqoxdzdipkz4xwwhcm-[0-9a-z]{8}$", uniqueID(a))

	a.Name = "1.pi"
	objects := build(t, a)
	name := last[*corev1.Service](t, objects).Name
	assert.Empty(t, validation.IsDNS1035Label(name))
	assert.Contains(t, propertiesOf(t, objects), "spark.driver.host="+name+".team.svc")
}

func TestMemoryIsHeapPlusOverhead(t *testing.T) {
	for want, c := range map[string][2]string{
		"1408Mi": {"", ""},
		"1433Mi": {"", python},
		"9011Mi": {"spark.driver.memory: 8g", ""},
		"256Mi":  {"spark.driver.memory: 256m, spark.driver.memoryOverhead: 0m", ""},
		"3Gi":    {"spark.driver.memory: 2g, spark.driver.memoryOverheadFactor: '0.5', K.memoryOverheadFactor: '0.9'", ""},
	} {
		r := spark(build(t, app(t, c[0], c[1]))).Resources
		assert.Equal(t, []string{want, want}, []string{r.Requests.Memory().String(), r.Limits.Memory().String()})
	}
}

func TestTheMainResourceAndItsClass(t *testing.T) {
	for spec, c := range map[string]struct{ args, property string }{
		`jars: "s3a://b/a.jar"`:                 {"--class Main s3a://b/a.jar", `spark.jars=s3a\://b/a.jar`},
		`mainClass: "", jars: "local:///a.jar"`: {"local:///a.jar", k + "resource.type=java"},
		python:                                  {"--class " + pythonRunner + " local:///main.py", `spark.submit.pyFiles=local\:///main.py`},
		`mainClass: ` + pythonRunner + `, pyFiles: "local:///a.py,local:///b.py"`: {"--class " + pythonRunner + " local:///a.py", `spark.submit.pyFiles=local\:///b.py`},
		`mainClass: "", sparkRFiles: "local:///a.R"`:                              {"--class " + rRunner + " local:///a.R", k + "resource.type=r"},
		`files: "local:///f", driverArgs: ["$(HOME)"]`:                            {"--class Main spark-internal $$(HOME)", `spark.files=local\:///f`},
	} {
		objects := build(t, app(t, "", spec))
		assert.Equal(t, "driver --properties-file /opt/spark/conf/spark.properties "+c.args, strings.Join(spark(objects).Args, " "))
		assert.Empty(t, spark(objects).Command)
		assert.Contains(t, propertiesOf(t, objects), c.property)
	}
}

func TestDefaultsGiveWayToTheUserAndToWhatCannotWork(t *testing.T) {
	const keepsExecutors = k + "executor.deleteOnTermination=false"
	assert.Subset(t, propertiesOf(t, build(t, app(t, "spark.app.name: other, spark.io.encryption.enabled: 'false', K.namespace: kube-system", ""))), []string{
		"spark.app.name=pi", "spark.authenticate=true", "spark.io.encryption.enabled=false", k + "namespace=team", keepsExecutors,
		`spark.master=k8s\://https\://$KUBERNETES_SERVICE_HOST\:$KUBERNETES_SERVICE_PORT`,
	})
	assert.NotContains(t, propertiesOf(t, build(t, app(t, "", "applicationTolerations: {restartConfig: {restartPolicy: Always}}"))), keepsExecutors)
	assert.NotContains(t, propertiesOf(t, build(t, app(t, "spark.dynamicAllocation.enabled: 'true'", ""))), keepsExecutors)
	assert.NotContains(t, propertiesOf(t, build(t, app(t, "spark.master: 'spark://m:7077'", ""))), "spark.authenticate=true")
}

func TestATokenGoesInASecretAndNotInTheProperties(t *testing.T) {
	objects := build(t, app(t, "K.authenticate.driver.oauthToken: hush", ""))
	assert.Equal(t, "hush", string(last[*corev1.Secret](t, objects).Data["oauth-token"]))
	assert.NotContains(t, strings.Join(propertiesOf(t, objects), ""), "hush")
}

func TestAPortOfZeroIsLeftOut(t *testing.T) {
	objects := build(t, app(t, "spark.ui.port: '0'", ""))
	assert.Len(t, spark(objects).Ports, 3)
	assert.Len(t, last[*corev1.Service](t, objects).Spec.Ports, 3)
}

const service = "serviceMetadata: {name: ui}, serviceSpec: {ports: [{port: 80}, {port: 81}]}"

func TestAnIngressWithNoRulesKeepsItsClassAndTLS(t *testing.T) {
	objects := build(t, app(t, "", "driverServiceIngressList: [{"+service+", ingressMetadata: {name: ui}, ingressSpec: {ingressClassName: web, tls: [{secretName: s}]}}]"))
	assert.Equal(t, objects.Pod.Labels, last[*corev1.Service](t, objects).Spec.Selector)
	var want networkingv1.IngressSpec
	require.NoError(t, yaml.Unmarshal([]byte(`{ingressClassName: web, tls: [{secretName: s}],
		rules: [{http: {paths: [{path: /, pathType: ImplementationSpecific, backend: {service: {name: ui, port: {number: 80}}}}]}}]}`), &want))
	assert.Equal(t, want, last[*networkingv1.Ingress](t, objects).Spec)
}

func TestARouteWithNoRulesGoesToTheFirstPort(t *testing.T) {
	for list, want := range map[string]string{
		"driverHttpRouteList: [{%s, httpRouteMetadata: {name: r}, httpRouteSpec: {parentRefs: [{name: gw}]}}]": `[{backendRefs: [{name: ui, port: 80}], matches: [{path: {type: PathPrefix, value: /}}]}]`,
		"driverGrpcRouteList: [{%s, grpcRouteMetadata: {name: r}, grpcRouteSpec: {parentRefs: [{name: gw}]}}]": `[{backendRefs: [{name: ui, port: 80}]}]`,
	} {
		route := last[*unstructured.Unstructured](t, build(t, app(t, "", fmt.Sprintf(list, service))))
		got, err := yaml.Marshal(route.Object["spec"].(map[string]any)["rules"])
		require.NoError(t, err)
		assert.YAMLEq(t, want, string(got))
		assert.Equal(t, "team", route.GetNamespace())
	}
}

func TestWhatCannotBeBuiltIsRefusedByName(t *testing.T) {
	const volume = "K.driver.volumes.emptyDir."
	for name, c := range map[string]struct {
		conf, spec string
		invalid    bool
	}{
		"K.driver.container.image":             {conf: "K.driver.container.image: ''"},
		"K.container.image.pullPolicy":         {conf: "K.container.image.pullPolicy: Often"},
		"K.driver.limit.cores":                 {conf: "K.driver.limit.cores: 100m"},
		"spark.driver.resource.gpu.vendor":     {conf: "spark.driver.resource.gpu.amount: '1'"},
		"spark.driver.host":                    {conf: "spark.driver.host: h"},
		"spark.driver.bindAddress":             {conf: "spark.driver.bindAddress: h"},
		"spark.app.id":                         {conf: "spark.app.id: Not_A_Name"},
		"K.driver.label.spark-role":            {conf: "K.driver.label.spark-role: boss"},
		"K.driver.label.team":                  {conf: "K.driver.label.team: two words"},
		"K.driver.secretKeyRef.A":              {conf: "K.driver.secretKeyRef.A: secret"},
		volume + "b.mount.path":                {conf: volume + "a.mount.path: /x, " + volume + "b.mount.path: /x"},
		"K.executor.volumes.nfs.a.mount.path":  {conf: "K.executor.volumes.nfs.a.options.path: /x"},
		"K.driver.volumes.tape.a.":             {conf: "K.driver.volumes.tape.a.mount.path: /x"},
		"K.kerberos.tokenSecret.itemKey":       {conf: "K.kerberos.tokenSecret.name: s"},
		"K.driver.pod.featureSteps":            {conf: "K.driver.pod.featureSteps: com.example.Step"},
		"K.driver.podTemplateFile":             {conf: "K.driver.podTemplateFile: 'https://example.invalid/pod.yaml'"},
		"K.executor.podTemplateFile":           {conf: "K.executor.podTemplateFile: /pod.yaml"},
		"K.kerberos.krb5.path":                 {conf: "K.kerberos.krb5.path: /krb5.conf"},
		"K.authenticate.driver.caCertFile":     {conf: "K.authenticate.driver.caCertFile: /ca.crt"},
		"spark.kerberos.keytab":                {conf: "spark.kerberos.keytab: /k, spark.kerberos.principal: p"},
		"spark.files":                          {conf: "spark.files: 'local:///a,file:///b'"},
		"K.driver.pod.excludedFeatureSteps":    {conf: "K.driver.pod.excludedFeatureSteps: " + stepPackage + templateStep, spec: "executorSpec: {podTemplateSpec: {}}"},
		"containers[0].resources.requests.cpu": {spec: `driverSpec: {podTemplateSpec: {spec: {containers: [{resources: {requests: {cpu: "1e-999999999"}}}]}}}`},
		"ConfigMap twice":                      {spec: "configMapSpecs: [{name: twice}, {name: twice, data: {a: b}}]"},
		"spec.jars":                            {spec: "jars: /app.jar"},
		"spec.mainClass":                       {spec: "mainClass: ''"},
		"spec.driverArgs[1]":                   {spec: `driverArgs: [a, "b\0"]`},
		`unknown field "spec.nodeSelecter"`:    {spec: "executorSpec: {podTemplateSpec: {spec: {nodeSelecter: {}}}}"},
		"containers[1].name":                   {spec: "driverSpec: {podTemplateSpec: {spec: {containers: [{}, {}]}}}"},
		"ingressMetadata.namespace":            {spec: "driverServiceIngressList: [{" + service + ", ingressMetadata: {name: i, namespace: other}}]"},
		"httpRouteSpec.parentRefs":             {spec: "driverHttpRouteList: [{" + service + ", httpRouteMetadata: {name: r}}]", invalid: true},
		"grpcRouteMetadata.name":               {spec: "driverGrpcRouteList: [{" + service + "}]", invalid: true},
		"serviceSpec":                          {spec: "driverGrpcRouteList: [{serviceMetadata: {name: s}}]", invalid: true},
	} {
		_, err := Build(app(t, c.conf, c.spec), nil)
		require.ErrorContains(t, err, strings.Replace(name, "K.", k, 1))
		_, invalid := errors.AsType[*InvalidError](err)
		assert.Equal(t, c.invalid, invalid, name)
	}
}

func TestOnlyADriverThatStartsExecutorsHasAPodSetForThem(t *testing.T) {
	for conf, want := range map[string][]int32{
		"": {1, 2}, "spark.executor.instances: '5'": {1, 5}, "K.driver.master: 'local[4]'": {1}, "spark.master: 'spark://m:7077'": {1},
	} {
		sets, err := PodSets(app(t, conf, ""))
		require.NoError(t, err)
		var counts []int32
		for _, set := range sets {
			counts = append(counts, set.Count)
		}
		assert.Equal(t, want, counts, conf)
	}
}

func TestAPodSetIsTheTemplateWithSparksSelectorsAndRequests(t *testing.T) {
	sets, err := PodSets(app(t, `K.node.selector.a: all, K.node.selector.b: all, K.executor.node.selector.b: role,
		spark.executor.cores: '4', spark.executor.memory: 2g, spark.executor.pyspark.memory: 100m,
		spark.memory.offHeap.enabled: 'true', spark.memory.offHeap.size: '10485760',
		spark.executor.resource.gpu.amount: '2', spark.executor.resource.gpu.vendor: nvidia.com`,
		python+`, executorSpec: {podTemplateSpec: {spec: {nodeSelector: {a: template, c: template}, initContainers: [{name: init}],
		containers: [{resources: {requests: {cpu: 9}}}, {name: sidecar}]}}}`))
	require.NoError(t, err)
	got, err := yaml.Marshal(sets[1].Template.Spec)
	require.NoError(t, err)
	assert.YAMLEq(t, `{nodeSelector: {a: all, b: role, c: template}, initContainers: [{name: init, resources: {}}], containers: [{name: sidecar, resources: {}},
		{name: spark-kubernetes-executor, resources: {requests: {cpu: "4", memory: 2977Mi, nvidia.com/gpu: "2"}, limits: {memory: 2977Mi, nvidia.com/gpu: "2"}}}]}`, string(got))

	_, err = PodSets(app(t, "spark.memory.offHeap.enabled: 'true', spark.memory.offHeap.size: '1024'", ""))
	assert.ErrorContains(t, err, "spark.memory.offHeap.size")
}

func TestSparksContainerIsFoundAmongInjectedOnes(t *testing.T) {
	pod := build(t, app(t, "", "driverSpec: {podTemplateSpec: {spec: {containers: [{name: main}, {name: before}]}}}")).Pod
	pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "injected"})
	assert.Equal(t, "main", SparkContainer(pod))
}
