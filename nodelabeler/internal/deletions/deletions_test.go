package deletions_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodewell-io/nodewell/nodelabeler/api/v1alpha1"
	"github.com/nodewell-io/nodewell/nodelabeler/internal/deletions"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

type rule = v1alpha1.NodeLabelRule

func deleted(r *rule)   { r.DeletionTimestamp = &metav1.Time{Time: now} }
func retaining(r *rule) { r.Spec.DeletionPolicy = v1alpha1.Retain }
func stripped(r *rule)  { r.Finalizers = nil }
func remade(r *rule)    { r.UID = "2" }

func ruleThatIs(edits ...func(*rule)) *rule {
	r := &rule{ObjectMeta: metav1.ObjectMeta{Name: "a", UID: "1", Finalizers: []string{v1alpha1.Finalizer}}}
	for _, edit := range edits {
		edit(r)
	}
	return r
}

func always(string) bool { return true }
func never(string) bool  { return false }

func TestWhatBecomesOfTheLabelsOfARuleThatIsGone(t *testing.T) {
	const stay deletions.Fate = ""
	for name, c := range map[string]struct {
		recorded, want      deletions.Fate
		followed, witnessed *rule
	}{
		"nothing is known":                  {want: stay},
		"we let it go":                      {recorded: deletions.Deleted, followed: ruleThatIs(deleted), witnessed: ruleThatIs(deleted), want: deletions.Deleted},
		"it turned to Retain at the last":   {recorded: deletions.Deleted, followed: ruleThatIs(deleted, retaining), want: stay},
		"a new rule took its name":          {recorded: deletions.Deleted, followed: ruleThatIs(remade), want: stay},
		"it was new, and went unseen":       {recorded: deletions.Unseen, followed: ruleThatIs(), want: deletions.Unseen},
		"its finalizer was overlooked":      {recorded: deletions.Unseen, witnessed: ruleThatIs(), want: deletions.Deleted},
		"overlooked, with Retain":           {recorded: deletions.Unseen, witnessed: ruleThatIs(retaining), want: stay},
		"its finalizer was taken off first": {recorded: deletions.Unseen, witnessed: ruleThatIs(stripped), want: stay},
		"its finalizer was taken off after": {recorded: deletions.Unseen, witnessed: ruleThatIs(deleted), want: stay},
		"its finalizer was seen to hold":    {recorded: deletions.Unseen, followed: ruleThatIs(deleted), want: stay},
	} {
		ledger := deletions.Ledger{}
		if c.recorded != stay {
			ledger.Record(ruleThatIs(), c.recorded, now)
		}
		if c.followed != nil {
			ledger.Follow(c.followed)
		}
		if c.witnessed != nil {
			ledger.Witness(c.witnessed, now)
		}
		successor := deletions.Ledger{}
		successor.Restore(ledger.Data(), now)
		got := stay
		for _, standIn := range successor.Review(always, now) {
			got = deletions.FateOfStandIn(standIn)
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestAnEntryLastsUntilNoWatchCanTrail(t *testing.T) {
	ledger := deletions.Ledger{}
	ledger.Record(ruleThatIs(), deletions.Deleted, now)
	assert.Empty(t, ledger.Review(never, now.Add(deletions.Memory-time.Second)))
	assert.Len(t, ledger.Review(always, now.Add(time.Hour)), 1)
	assert.Empty(t, ledger.Review(never, now.Add(time.Hour)))
	assert.Empty(t, ledger.Data())
}

func TestOnlyAnUntouchedStandInIsDeleted(t *testing.T) {
	ledger := deletions.Ledger{}
	ledger.Restore(map[string]string{"a": "Deleted 1", "b": "mangled"}, now)
	standIns := ledger.Review(always, now)
	require.Len(t, standIns, 1)
	assert.True(t, deletions.AwaitsDeletion(standIns[0]))
	standIns[0].Spec.DiscoveredLabels = true
	assert.False(t, deletions.AwaitsDeletion(standIns[0]))
	assert.False(t, deletions.AwaitsDeletion(ruleThatIs()))
}
