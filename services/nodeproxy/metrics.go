package main

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/nodewell-io/nodewell/nodecache/mirror"
)

func registerMetrics(registry prometheus.Registerer, nodes *mirror.Mirror) {
	metrics := promauto.With(registry)
	for _, source := range []mirror.Source{mirror.SourceNone, mirror.SourceNodeMetadata, mirror.SourceAPIServer, mirror.SourcePassThrough} {
		metrics.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "nodeproxy_source", Help: "1 for where Nodes come from now.", ConstLabels: prometheus.Labels{"source": string(source)},
		}, func() float64 { return oneIf(nodes.Status().Source == source) })
	}
	metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: "nodeproxy_fresh", Help: "1 while Nodes are mirrored from a source that is current."},
		func() float64 { return oneIf(nodes.Status().Fresh) })
	metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: "nodeproxy_nodes", Help: "Nodes held, once for each label selector that they match."},
		func() float64 { return float64(nodes.Status().Nodes) })
	metrics.NewCounterFunc(prometheus.CounterOpts{Name: "nodeproxy_refused_writes_total", Help: "Writes refused because they would erase part of a Node."},
		func() float64 { return float64(nodes.Status().RefusedWrites) })
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
