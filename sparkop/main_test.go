package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	sparkv1 "github.com/nodewell-io/nodewell/sparkop/api/v1"
	"github.com/nodewell-io/nodewell/sparkop/internal/watch"
	"github.com/nodewell-io/nodewell/tools/fleet"
	"github.com/nodewell-io/nodewell/tools/localcluster"
)

// ownOperator labels the resources of a test that runs a sparkop of its own.
const ownOperator = "example.com/operator"

// The tests share a control plane, and most share a sparkop, which has the chart's access.
var (
	local                *localcluster.Cluster
	nodeMetadata, shared *localcluster.Daemon
	kube                 client.Client
	namespaces           atomic.Int32
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	if err := runTests(context.Background(), m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(ctx context.Context, m *testing.M) (err error) {
	local, err = localcluster.Start(ctx, localcluster.Options{
		Scheduler: true, ControllerManager: true, Kubelets: true, CRDGroup: sparkv1.GroupVersion.Group,
		APIServerFlags: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"},
	})
	if err != nil {
		return err
	}
	defer local.Stop()
	scheme, err := watch.Scheme()
	if err != nil {
		return err
	}
	if kube, err = client.New(local.Config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	if err := fleet.HalfGPU.Create(ctx, local.Client.CoreV1().Nodes(), 16); err != nil {
		return err
	}
	if nodeMetadata, err = local.StartNodeMetadata(ctx); err != nil {
		return err
	}
	if shared, err = local.StartSparkop(ctx, nodeMetadata, "--label-selector=!"+ownOperator); err != nil {
		return err
	}
	if code := m.Run(); code != 0 {
		return fmt.Errorf("exit code %d", code)
	}
	return nil
}

// A site is one test's namespace.
type site struct {
	*testing.T

	namespace string
}

func newSite(t *testing.T) site {
	t.Helper()
	t.Parallel()
	s := site{t, fmt.Sprint("test-", namespaces.Add(1))}
	require.NoError(t, local.CreateNamespace(t.Context(), s.namespace))
	t.Cleanup(func() {
		if t.Failed() {
			out, _ := local.Kubectl(context.Background(), "get", "--namespace="+s.namespace, "--output=wide", "sparkapp,sparkcluster,pods,events")
			t.Log(out)
		}
	})
	return s
}

// startOwnOperator returns the YAML of the labels that it selects.
func (s site) startOwnOperator(account *localcluster.Account, flags ...string) (_ *localcluster.Daemon, labels string) {
	s.Helper()
	op, err := local.StartSparkopAs(s.Context(), account, nodeMetadata, append(flags, "--watch-namespaces="+s.namespace, "--label-selector="+ownOperator)...)
	require.NoError(s, err)
	s.Cleanup(op.Kill)
	return op, ownOperator + ": own"
}

func (s site) parse(manifest string) *unstructured.Unstructured {
	s.Helper()
	data, err := yaml.YAMLToJSON([]byte(manifest))
	require.NoError(s, err)
	object := &unstructured.Unstructured{}
	require.NoError(s, object.UnmarshalJSON(data))
	object.SetNamespace(s.namespace)
	return object
}

func (s site) create(format string, args ...any) *unstructured.Unstructured {
	s.Helper()
	object := s.parse(fmt.Sprintf(format, args...))
	require.NoError(s, kube.Create(s.Context(), object, client.FieldValidation("Strict")))
	return object
}

// submit creates an application. The arguments add YAML to its metadata, sparkConf and spec.
func (s site) submit(name, metadata, conf, spec string) *unstructured.Unstructured {
	s.Helper()
	return s.create(`{apiVersion: spark.apache.org/v1, kind: SparkApplication, metadata: {name: %s, %s}, spec: {
		runtimeVersions: {sparkVersion: 4.2.0}, mainClass: Main, sparkConf: {spark.kubernetes.container.image: spark, %s}, %s}}`, name, metadata, conf, spec)
}

func (s site) patch(object client.Object, text string) {
	s.Helper()
	require.NoError(s, kube.Patch(s.Context(), object, s.mergePatch(text)))
}

func (s site) mergePatch(text string) client.Patch {
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(s, err)
	return client.RawPatch(types.MergePatchType, data)
}

func (s site) get(name string, into client.Object) error {
	return kube.Get(s.Context(), client.ObjectKey{Namespace: s.namespace, Name: name}, into)
}

func (s site) eventually(check func(c *assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, check, 3*time.Minute, 100*time.Millisecond)
}

func (s site) await(name string, into client.Object) {
	s.Helper()
	s.eventually(func(c *assert.CollectT) { assert.NoError(c, s.get(name, into)) })
}

func (s site) awaitState(object *unstructured.Unstructured, want ...sparkv1.Phase) {
	s.Helper()
	s.eventually(func(c *assert.CollectT) {
		require.NoError(c, s.get(object.GetName(), object))
		state, _, _ := unstructured.NestedString(object.Object, "status", "currentState", "currentStateSummary")
		assert.Contains(c, want, sparkv1.Phase(state))
	})
}

func (s site) awaitEvent(reason string) (event corev1.Event) {
	s.Helper()
	s.eventually(func(c *assert.CollectT) {
		var list corev1.EventList
		require.NoError(c, kube.List(s.Context(), &list, client.InNamespace(s.namespace), client.MatchingFields{"reason": reason}))
		require.Len(c, list.Items, 1)
		event = list.Items[0]
	})
	return event
}

// awaitNothingLeft waits until the namespace has no object of these resources.
func (s site) awaitNothingLeft(resources ...client.ObjectList) {
	s.Helper()
	for _, list := range resources {
		s.eventually(func(c *assert.CollectT) {
			require.NoError(c, kube.List(s.Context(), list, client.InNamespace(s.namespace)))
			assert.Zero(c, meta.LenList(list), "%T", list)
		})
	}
}

func (s site) kubectl(args ...string) string {
	s.Helper()
	out, err := local.Kubectl(s.Context(), slices.Concat(args, []string{"--namespace=" + s.namespace})...)
	require.NoError(s, err)
	return out
}

func (s site) endDriver(name string, phase corev1.PodPhase) {
	s.Helper()
	pod := &corev1.Pod{}
	s.await(name, pod)
	require.NoError(s, kube.Status().Patch(s.Context(), pod, s.mergePatch("status: {phase: "+string(phase)+"}")))
}
