package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/nodewell-io/nodewell/rayop/internal/ray"
	"github.com/nodewell-io/nodewell/rayop/internal/status"
	"github.com/nodewell-io/nodewell/services/apierror"
)

const (
	// progressInterval is the least time between a status and one that only shows progress.
	progressInterval = time.Second
	// warningInterval repeats a warning before the API server drops it, after an hour.
	warningInterval = 45 * time.Minute
)

type warning struct{ reason, message string }

// warn notes a problem that holds right now. Every pass that finds it says so again.
func (p *pass) warn(condition rayv1.RayClusterConditionType, reason, message string) {
	p.problems = append(p.problems, status.Problem{Condition: condition, Reason: reason, Message: message})
}

// emitWarnings records an event for each problem that is new, or about to be forgotten.
func (p *pass) emitWarnings() {
	before := p.memory.warned
	p.memory.warned = nil
	for _, problem := range p.problems {
		w := warning{cmp.Or(problem.EventReason, problem.Reason), status.Shorten(problem.Message)}
		at, known := before[w]
		if !known || p.Now.Sub(at) >= warningInterval {
			at = p.Now
			p.event(corev1.EventTypeWarning, w.reason, w.message)
		}
		put(&p.memory.warned, w, at)
		p.wakeAt(at.Add(warningInterval))
	}
}

func (p *pass) event(kind, reason, message string) {
	p.events.Event(p.RayCluster, kind, reason, status.Shorten(message))
}

// created records a routine event, unless many clusters are starting at once.
func (p *pass) created(kind string, names ...string) {
	if len(names) > 0 && p.routine.Allow() {
		p.event(corev1.EventTypeNormal, "Created"+kind, "Created "+summary(names, ", "))
	}
}

// summary lists the first few items.
func summary(items []string, separator string) string {
	const shown = 5
	if len(items) <= shown {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], separator), len(items)-shown)
}

func (p *pass) storeStatus(ctx context.Context, stored *rayv1.RayClusterStatus) error {
	change := status.Compare(stored, &p.Status)
	if change == status.Unchanged || change == status.Progress && !p.mayShowProgress() {
		return nil
	}
	p.Status.LastUpdateTime = new(metav1.NewTime(p.Now))
	diff, err := statusDiff(stored, &p.Status)
	if err != nil {
		return fmt.Errorf("encoding the status: %w", err)
	}
	// The lock keeps a status computed from an old spec off a new one.
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":%s}`, p.ResourceVersion, diff)
	target := p.target()
	err = p.client.Status().Patch(ctx, target, client.RawPatch(types.MergePatchType, patch))
	if apierror.Superseded(err) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	p.memory.written, p.memory.statusAt = target.ResourceVersion, time.Now()
	return nil
}

func (p *pass) mayShowProgress() bool {
	if due := p.memory.statusAt.Add(progressInterval); p.Now.Before(due) {
		p.wakeAt(due)
		return false
	}
	if !p.routine.Allow() {
		p.wakeAt(p.Now.Add(wait.Jitter(progressInterval, 2)))
		return false
	}
	return true
}

// statusDiff returns a merge patch, which leaves alone the fields that rayop does not know.
func statusDiff(before, after *rayv1.RayClusterStatus) ([]byte, error) {
	to, err := json.Marshal(after)
	if before.LastUpdateTime == nil && len(before.Conditions) == 0 {
		return to, err
	}
	from, errFrom := json.Marshal(before)
	if err := errors.Join(err, errFrom); err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(from, to)
}

// target stands for the cluster in a write, whose answer then has only metadata to decode.
func (p *pass) target() *metav1.PartialObjectMetadata {
	target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name}}
	target.SetGroupVersionKind(rayv1.GroupVersion.WithKind(ray.KindCluster))
	return target
}

// metadataPatch is a merge patch of an object's metadata.
func metadataPatch(fields map[string]any) client.Patch {
	patch, _ := json.Marshal(map[string]any{"metadata": fields}) // Callers pass strings and API types, which always encode.
	return client.RawPatch(types.MergePatchType, patch)
}
