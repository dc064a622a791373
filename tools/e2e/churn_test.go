//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"github.com/stretchr/testify/assert"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// bindingDelays times pods from their creation to their binding, as a watch sees them.
type bindingDelays struct {
	mu      sync.Mutex
	created map[types.UID]time.Time
	bound   map[types.UID]bool
	delays  []time.Duration
}

// timeBindings watches a namespace for the rest of the test, and calls bound with
// the first state in which each pod has a Node.
func timeBindings(t *testing.T, namespace string, bound func(*corev1.Pod)) *bindingDelays {
	b := &bindingDelays{created: map[types.UID]time.Time{}, bound: map[types.UID]bool{}}
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	watching.Go(func() {
		watchPods(t.Context(), namespace, func(pod *corev1.Pod) {
			if b.see(pod) {
				bound(pod)
			}
		})
	})
	return b
}

func (b *bindingDelays) see(pod *corev1.Pod) (newlyBound bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, known := b.created[pod.UID]; !known {
		b.created[pod.UID] = time.Now()
	}
	if pod.Spec.NodeName == "" || b.bound[pod.UID] {
		return false
	}
	b.bound[pod.UID] = true
	b.delays = append(b.delays, time.Since(b.created[pod.UID]))
	return true
}

// await waits for n bindings since the last call, and logs how long they took.
func (b *bindingDelays) await(t *testing.T, n int) {
	t.Helper()
	eventually(t, fmt.Sprintf("%d pods are bound", n), func(c *assert.CollectT) { assert.GreaterOrEqual(c, b.count(), n) })
	b.mu.Lock()
	defer b.mu.Unlock()
	slices.Sort(b.delays)
	t.Logf("%d bindings: median %v, slowest %v", len(b.delays),
		b.delays[len(b.delays)/2].Round(time.Millisecond), slices.Max(b.delays).Round(time.Millisecond))
	b.delays = nil
}

func (b *bindingDelays) count() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.delays)
}

// A churn is a RayCluster whose workers are deleted once bound, so that rayop
// makes them without pause. A worker that is bound without its labels fails the
// test, though healing would have rescued it.
type churn struct {
	*bindingDelays
	cluster *rayv1.RayCluster
}

// newIdleRayCluster returns a cluster whose pods are bound but never run: no node pulls their image.
func newIdleRayCluster(t *testing.T) *rayv1.RayCluster {
	t.Helper()
	cluster := newRayCluster(t, "absent.invalid/ray:0")
	workers := &cluster.Spec.WorkerGroupSpecs[0]
	workers.Replicas = new(int32(3))
	for _, template := range []*corev1.PodTemplateSpec{&cluster.Spec.HeadGroupSpec.Template, &workers.Template} {
		template.Spec.Containers[0].ImagePullPolicy = corev1.PullNever
	}
	return cluster
}

func startChurn(t *testing.T, cluster *rayv1.RayCluster) churn {
	t.Helper()
	labelRacks(t, usableNodes(t)...)
	pace := rate.NewLimiter(5, 1)
	var deleting sync.WaitGroup
	t.Cleanup(deleting.Wait)
	delays := timeBindings(t, cluster.Namespace, func(pod *corev1.Pod) {
		if pod.Labels["ray.io/node-type"] != "worker" {
			return
		}
		assert.Equal(t, fmt.Sprintf(`{"rack":%q}`, rackOf(pod.Spec.NodeName)), pod.Annotations[deliveredLabels],
			"the labels of %s, bound at %s", pod.Name, time.Now().Format(time.TimeOnly))
		deleting.Go(func() {
			if pace.Wait(t.Context()) == nil {
				assert.NoError(t, client.IgnoreNotFound(kube.Delete(context.Background(), pod, client.GracePeriodSeconds(0))))
			}
		})
	})
	createRayCluster(t, cluster)
	delays.await(t, 10)
	return churn{delays, cluster}
}

// goesOn requires that workers are still bound, and that none has ever been turned away.
func (c churn) goesOn(t *testing.T) {
	t.Helper()
	c.await(t, c.count()+15)
	assert.Empty(t, events(t, c.cluster.Namespace, "FailedScheduling"))
}
