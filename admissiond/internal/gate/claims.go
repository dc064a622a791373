package gate

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
)

// claimLife outlasts a review and the reservation that it may make.
const claimLife = 15 * time.Second

// claims lets a pod reserve room on one Node at a time, so that posting reviews gains
// a tenant no more than its quota allows. A scheduler moves on after a refusal, which
// ends the claim.
type claims struct {
	mu    sync.Mutex
	nodes *cache.Expiring
}

func (c *claims) take(pod types.UID, node string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if claimed, found := c.nodes.Get(pod); found && claimed != node {
		return false
	}
	c.nodes.Set(pod, node, claimLife)
	return true
}

func (c *claims) drop(pod types.UID) { c.nodes.Delete(pod) }
