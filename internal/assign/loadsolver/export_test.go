package loadsolver

import "github.com/kassign/kassign/internal/assign/model"

// MeasureWork is Assign for a group with unequal weights. It returns the work units used.
func MeasureWork(plan *model.Plan, goals Goals) int { return assignByWeight(plan, goals).used }

// MinWorkLimit is the work limit of a group with up to 5,000 members and 50,000 partitions.
const MinWorkLimit = minWorkLimit
