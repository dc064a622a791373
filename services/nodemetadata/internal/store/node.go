package store

import (
	"strconv"

	"github.com/nodewell-io/nodewell/proto/nodemetadata/record"
)

// state is what the store holds for a name. The zero state stands for no Node.
type state struct {
	record *record.Record
	// hash is that of the encoding that record was packed from. With it, a kubelet's
	// status update costs one hash, and not a look-up for each fact.
	hash uint64
	// version is the Node's latest, and changed the one at which record last differed.
	version, changed uint64
}

type node struct {
	name string
	state
}

func (n node) exists() bool { return n.record != nil }

// parseVersion returns zero, which is before every version, for what is not a number.
func parseVersion(resourceVersion string) uint64 {
	version, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return version
}

// change is a Node going from one state to another.
type change struct {
	before, after node
	// facts are those in only one of the two, if both exist.
	facts []record.Fact
}

func newChange(before, after node) change {
	c := change{before: before, after: after}
	if before.exists() && after.exists() && before.record != after.record {
		c.facts = before.record.Diff(after.record)
	}
	return c
}
