package store

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type stats struct {
	nodes, facts, watchers int
	changed, unchanged     uint64
	progress               progress
}

func (s *Store) stats() stats {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return stats{
		nodes: s.nodes.Len(), facts: s.table.Len(), watchers: len(s.watchers),
		changed: s.counts.changed, unchanged: s.counts.unchanged, progress: s.progress,
	}
}

// Ready fails until the first list is complete. It passes while the data is
// stale, or an outage of the API server would take every replica out at once.
func (s *Store) Ready() error {
	if !s.stats().progress.synced() {
		return ErrNotSynced
	}
	return nil
}

// RegisterMetrics exports the store's size, traffic and freshness.
func (s *Store) RegisterMetrics(registerer prometheus.Registerer) {
	factory := promauto.With(registerer)
	gauge := func(name, help string, value func(stats) float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return value(s.stats()) })
	}
	gauge("nodemetadata_nodes", "Nodes in the cache.",
		func(s stats) float64 { return float64(s.nodes) })
	gauge("nodemetadata_interned_values", "Distinct labels, conditions and other values that Nodes share.",
		func(s stats) float64 { return float64(s.facts) })
	gauge("nodemetadata_watchers", "Open watches.",
		func(s stats) float64 { return float64(s.watchers) })
	gauge("nodemetadata_stale", "1 while the cache may be missing changes.", func(s stats) float64 {
		if s.progress.freshness().GetStale() {
			return 1
		}
		return 0
	})
	gauge("nodemetadata_last_confirmed_timestamp_seconds", "When the API server last confirmed the cache; 0 if never.",
		func(s stats) float64 { return float64(max(0, s.progress.confirmed.Unix())) })

	updates := func(result string, value func(stats) uint64) {
		factory.NewCounterFunc(prometheus.CounterOpts{
			Name:        "nodemetadata_updates_total",
			Help:        "Nodes received from the API server, by whether they changed the cache.",
			ConstLabels: prometheus.Labels{"result": result},
		}, func() float64 { return float64(value(s.stats())) })
	}
	updates("changed", func(s stats) uint64 { return s.changed })
	updates("unchanged", func(s stats) uint64 { return s.unchanged })
}
