package loop

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Gauge emits one series of an object, with the values of the labels given to [Series].
type Gauge func(desc *prometheus.Desc, value float64, labels ...string)

// Series describes a gauge that is labelled by object.
func Series(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"name", "namespace", "uid"}, labels...), nil)
}

// Export reads each object's series from the cache at every scrape, so it keeps none.
// A standby exports none, as it would double every count.
func Export[T client.Object](l *Loop, collect func(T, Gauge), descs ...*prometheus.Desc) error {
	return l.Operator.Metrics.Register(collector[T]{l, collect, descs})
}

type collector[T client.Object] struct {
	loop    *Loop
	collect func(T, Gauge)
	descs   []*prometheus.Desc
}

func (c collector[T]) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		out <- desc
	}
}

func (c collector[T]) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	err := c.loop.eachLed(ctx, func(object client.Object) {
		c.collect(object.(T), func(desc *prometheus.Desc, value float64, labels ...string) {
			identity := []string{object.GetName(), object.GetNamespace(), string(object.GetUID())}
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append(identity, labels...)...)
		})
	})
	if err != nil {
		out <- prometheus.NewInvalidMetric(c.descs[0], err)
	}
}
