package status

import (
	"slices"

	rayv1 "github.com/ray-project/kuberay/ray-operator/apis/ray/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These conditions, like ReplicaFailure, are present only while they are True.
const (
	// Invalid means that rayop refuses the spec, and leaves the pods as they are.
	Invalid rayv1.RayClusterConditionType = "Invalid"
	// NodeLabelsMissing means that a worker waits for labels of its Node.
	NodeLabelsMissing rayv1.RayClusterConditionType = "NodeLabelsMissing"
	// Degraded means that something else needs a person.
	Degraded rayv1.RayClusterConditionType = "Degraded"
)

var problemTypes = []rayv1.RayClusterConditionType{Invalid, rayv1.RayClusterReplicaFailure, NodeLabelsMissing, Degraded}

// Problem is something wrong with a cluster right now.
type Problem struct {
	// Condition is empty for a problem that only an event reports.
	Condition       rayv1.RayClusterConditionType
	Reason, Message string
	// EventReason replaces Reason in the event, where the two differ by tradition.
	EventReason string
}

// Report makes the conditions show exactly these problems, the first of each type.
func (e Editor) Report(problems []Problem) {
	e.Status.Reason = ""
	for _, kind := range problemTypes {
		i := slices.IndexFunc(problems, func(p Problem) bool { return p.Condition == kind })
		if i < 0 {
			meta.RemoveStatusCondition(&e.Status.Conditions, string(kind))
			continue
		}
		e.setCondition(kind, true, problems[i].Reason, problems[i].Message)
		if kind == Invalid {
			e.Status.Reason = Shorten(problems[i].Message)
		}
	}
}

// Change says how soon a new status should be stored.
type Change int

const (
	// Unchanged needs no write.
	Unchanged Change = iota
	// Progress is a small step, like one more ready worker. It may wait and merge with what follows.
	Progress
	// Milestone is what people and other controllers wait for.
	Milestone
)

// Compare classifies the step from one status to the next.
func Compare(before, after *rayv1.RayClusterStatus) Change {
	switch {
	case before.State != after.State || !slices.Equal(milestones(before), milestones(after)): //nolint:staticcheck // Kueue reads State.
		return Milestone
	case equality.Semantic.DeepEqual(before, after):
		return Unchanged
	default:
		return Progress
	}
}

// milestones lists the conditions that hold. While a cluster is first coming up,
// its head being ready is only a step on the way.
func milestones(s *rayv1.RayClusterStatus) (held []string) {
	provisioned := meta.IsStatusConditionTrue(s.Conditions, string(rayv1.RayClusterProvisioned))
	for _, c := range s.Conditions {
		if c.Status == metav1.ConditionTrue && (provisioned || c.Type != string(rayv1.HeadPodReady)) {
			held = append(held, c.Type+"="+c.Reason)
		}
	}
	return held
}
