package nodecache

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

func TestOnlyTheStockTransformIsSparedACopy(t *testing.T) {
	stock := cache.TransformStripManagedFields()
	assert.True(t, stripsManagedFields(stock))
	assert.False(t, stripsManagedFields(func(object any) (any, error) { return stock(object) }))
}
