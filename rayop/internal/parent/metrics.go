package parent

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
func (c *Controller[T, M]) Export(collect func(T, Gauge), descs ...*prometheus.Desc) error {
	return c.Operator.Metrics.Register(collector[T, M]{c, collect, descs})
}

type collector[T client.Object, M any] struct {
	*Controller[T, M]
	collect func(T, Gauge)
	descs   []*prometheus.Desc
}

func (c collector[T, M]) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.descs {
		out <- desc
	}
}

func (c collector[T, M]) Collect(out chan<- prometheus.Metric) {
	if c.queue.Load() == nil {
		return // A standby would double every count.
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	err := c.each(ctx, func(object T) {
		c.collect(object, func(desc *prometheus.Desc, value float64, labels ...string) {
			identity := []string{object.GetName(), object.GetNamespace(), string(object.GetUID())}
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append(identity, labels...)...)
		})
	})
	if err != nil {
		out <- prometheus.NewInvalidMetric(c.descs[0], err)
	}
}
