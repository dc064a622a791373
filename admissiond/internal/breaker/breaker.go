// Package breaker stops a controller whose pods a kubelet keeps rejecting, without
// knowing why it does. It has no I/O and no clock.
package breaker

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/nodewell-io/nodewell/admissiond/internal/kubelet"
	admissionv1 "github.com/nodewell-io/nodewell/proto/admission/v1"
)

const (
	threshold = 3
	window    = time.Minute

	firstPeriod, longestPeriod = 30 * time.Second, 5 * time.Minute

	// probeTime is how long a kubelet has to reject a probe.
	probeTime = 15 * time.Second
	// memory outlasts a ReplicaSet's longest back-off.
	memory = 20 * time.Minute
)

// Breaker has a circuit for each controller. Three rejections within a minute
// open it for a period. After that one pod, the probe, goes through: if it is
// rejected the period doubles, and otherwise the circuit closes.
//
// The zero value is ready. It is not safe for concurrent use.
type Breaker struct {
	circuits map[key]*circuit
}

// key has the namespace because a pod can claim any owner.
type key struct {
	namespace  string
	controller types.UID
}

func keyOf(pod *kubelet.Pod) key { return key{pod.Namespace, pod.Controller} }

type circuit struct {
	rejections []time.Time // The latest few.
	reason     string

	period    time.Duration // Zero while closed.
	openUntil time.Time

	probe    types.UID
	probedAt time.Time
}

// Rejected records that a kubelet has rejected the pod, and reports whether that
// began a period of refusals.
func (b *Breaker) Rejected(pod *kubelet.Pod, reason string, now time.Time) bool {
	if pod.Controller == "" {
		return false
	}
	maps.DeleteFunc(b.circuits, func(_ key, c *circuit) bool { return c.over(now) })
	c := b.circuits[keyOf(pod)]
	if c == nil {
		if b.circuits == nil {
			b.circuits = map[key]*circuit{}
		}
		c = &circuit{}
		b.circuits[keyOf(pod)] = c
	}
	return c.rejected(reason, now)
}

func (c *circuit) rejected(reason string, now time.Time) bool {
	c.reason = reason
	c.rejections = append(slices.DeleteFunc(c.rejections, func(t time.Time) bool { return now.Sub(t) > window }), now)
	c.rejections = c.rejections[max(0, len(c.rejections)-threshold):]
	// Pods that were bound before the circuit opened say nothing new.
	if now.Before(c.openUntil) || c.period == 0 && len(c.rejections) < threshold {
		return false
	}
	c.period = min(max(2*c.period, firstPeriod), longestPeriod)
	c.openUntil, c.probe = now.Add(c.period), ""
	return true
}

// over reports whether the circuit no longer affects anything.
func (c *circuit) over(now time.Time) bool {
	switch {
	case c.period == 0:
		return now.Sub(c.rejections[len(c.rejections)-1]) > window
	case c.probe != "":
		return now.Sub(c.probedAt) >= probeTime
	default:
		return now.Sub(c.openUntil) > memory
	}
}

func (b *Breaker) open(pod *kubelet.Pod, now time.Time) *circuit {
	if c := b.circuits[keyOf(pod)]; c != nil && c.period > 0 && !c.over(now) {
		return c
	}
	return nil
}

// Refusal returns the answer for a pod that may not go through, or nil.
func (b *Breaker) Refusal(pod *kubelet.Pod, now time.Time) *admissionv1.AdmitResponse {
	c := b.open(pod, now)
	if c == nil || !now.Before(c.openUntil) && (c.probe == "" || c.probe == pod.UID) {
		return nil
	}
	// The text holds no countdown, so that the scheduler's events are counted as one.
	return &admissionv1.AdmitResponse{
		Verdict: admissionv1.Verdict_VERDICT_REFUSE, Reason: c.reason, BreakerOpen: true,
		Message: fmt.Sprintf("The kubelet keeps rejecting the pods of this controller, so one is let through every %s; "+
			"the Failed ones say why", c.period),
	}
}

// Passed records that a pod with no Refusal is on its way to a kubelet.
func (b *Breaker) Passed(pod *kubelet.Pod, now time.Time) {
	if c := b.open(pod, now); c != nil && !now.Before(c.openUntil) {
		c.probe, c.probedAt = pod.UID, now
	}
}

// Close forgets the rejections of the pod's controller.
func (b *Breaker) Close(pod *kubelet.Pod) { delete(b.circuits, keyOf(pod)) }
