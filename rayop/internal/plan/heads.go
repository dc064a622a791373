package plan

import (
	"cmp"
	"slices"

	"github.com/nodewell-io/nodewell/rayop/internal/pods"
)

// Head returns the head, or nil. Of several that can still run it is the oldest, which
// the workers have joined.
func (c Cluster) Head() *pods.Pod {
	if len(c.Heads) == 0 {
		return nil
	}
	known := c.Status.Head.PodName // Pods are stamped to the second, so this breaks a tie.
	return slices.MinFunc(c.Heads, func(a, b *pods.Pod) int {
		return cmp.Or(
			falseFirst(a.Terminating, b.Terminating),
			falseFirst(a.Finished != "", b.Finished != ""),
			falseFirst(a.Head.Created.IsZero(), b.Head.Created.IsZero()),
			a.Head.Created.Compare(b.Head.Created),
			falseFirst(a.Name != known, b.Name != known))
	})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}

// SpentHeads deletes the heads that have finished, and every head but [Cluster.Head].
func (c Cluster) SpentHeads() (deletions []Deletion) {
	kept := c.Head()
	for _, head := range c.Heads {
		switch {
		case head.Terminating:
		case head.Finished != "":
			deletions = append(deletions, Deletion{Pod: head, Why: head.Finished})
		case head != kept:
			deletions = append(deletions, Deletion{Pod: head, Why: kept.Name + " was the head first, and a cluster has only one"})
		}
	}
	return deletions
}
