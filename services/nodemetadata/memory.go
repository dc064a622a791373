package main

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// callerBytes is what a memory limit leaves for connections and calls. The rest is for
// the program, the largest cluster's Nodes and grants, watchers' backlogs and garbage.
func callerBytes(limit int) int {
	return max(limit-limit/8-128<<20, limit/8)
}

// tuneGC lowers the peak when many clients arrive at once. The heap is usually a few
// megabytes and holds few pointers, so collecting often costs little. Under a crowd,
// the collector's headroom would be a third of the process, so it is halved again.
func tuneGC() {
	const usualPercent, crowdedPercent, crowdedBytes = 50, 25, 32 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for current := 0; ; time.Sleep(250 * time.Millisecond) {
		metrics.Read(live)
		percent := usualPercent
		if live[0].Value.Uint64()+live[1].Value.Uint64() > crowdedBytes {
			percent = crowdedPercent
		}
		if percent != current { // Setting it stops the world.
			debug.SetGCPercent(percent)
			current = percent
		}
	}
}
