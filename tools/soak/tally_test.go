//go:build soak

package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// A tally counts what has happened, by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name]++
}

func (t *tally) keepOnly(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts = map[string]int{name: t.counts[name]}
}

func (t *tally) has(name string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.counts[name] > 0
}

// require names those that have never happened.
func (t *tally) require(names ...string) error {
	if missing := slices.DeleteFunc(names, t.has); len(missing) > 0 {
		return fmt.Errorf("the run never had: %s", strings.Join(missing, ", "))
	}
	return nil
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&text, "\n%6d %s", t.counts[name], name)
	}
	return text.String()
}
