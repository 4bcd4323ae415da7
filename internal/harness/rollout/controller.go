package rollout

import (
	"math/rand/v2"
	"time"
)

// Controller is the RollingUpdate logic of a Kubernetes Deployment whose old pods are all ready.
type Controller struct {
	PodCount, MaxSurge, MaxUnavailable int

	deletedCount, createdCount int
}

// Reconcile returns how many more old pods to delete and new pods to create, now that readyCount
// new pods are ready.
func (c *Controller) Reconcile(readyCount int) (deleteCount, createCount int) {
	deleteCount = min(readyCount+c.MaxUnavailable, c.PodCount) - c.deletedCount
	c.deletedCount += deleteCount
	createCount = min(c.deletedCount+c.MaxSurge, c.PodCount) - c.createdCount
	c.createdCount += createCount
	return deleteCount, createCount
}

// DrawDelay returns a pod's delay, uniformly distributed between 0.5 and 1.5 times mean.
func DrawDelay(random *rand.Rand, mean time.Duration) time.Duration {
	return time.Duration((0.5 + random.Float64()) * float64(mean))
}
