package model

// Assignments returns the round assignment as sorted partitions by member ID and topic.
// Members without partitions are omitted unless includeEmpty is true.
func (p *Plan) Assignments(includeEmpty bool) map[string]map[string][]int32 {
	return AssignmentsAs[int32](p, includeEmpty)
}

// AssignmentsAs is Plan.Assignments with the client's type for partition numbers.
func AssignmentsAs[Number int | int32](p *Plan, includeEmpty bool) map[string]map[string][]Number {
	g := p.group
	cursors := p.AssignmentSizes()
	partitionCount, runCount, entryCount := int32(0), int32(0), 0
	for m := range cursors {
		c := &cursors[m]
		if includeEmpty || c.Topics > 0 {
			entryCount++
		}
		c.Partitions, partitionCount = partitionCount, partitionCount+c.Partitions
		c.Topics, runCount = runCount, runCount+c.Topics
		c.lastTopic = 0
	}

	// Sorting by member first lets each map be filled while it is in cache.
	type run struct{ topic, start int32 }
	partitions, runs := make([]Number, partitionCount), make([]run, runCount+1)
	runs[runCount].start = partitionCount
	for t := range int32(len(g.topics)) {
		for partition, m := range p.roundAssignment[g.topics[t].Start:g.topics[t].End] {
			if m == NoOwner {
				continue
			}
			c := &cursors[m]
			if c.lastTopic != t+1 {
				c.lastTopic = t + 1
				runs[c.Topics] = run{t, c.Partitions}
				c.Topics++
			}
			partitions[c.Partitions] = Number(partition)
			c.Partitions++
		}
	}

	byMember := make(map[string]map[string][]Number, entryCount)
	r := int32(0)
	for m := range g.members {
		if !includeEmpty && r == cursors[m].Topics {
			continue
		}
		byTopic := make(map[string][]Number, cursors[m].Topics-r)
		for ; r < cursors[m].Topics; r++ {
			end := runs[r+1].start
			byTopic[g.topics[runs[r].topic].Name] = partitions[runs[r].start:end:end]
		}
		byMember[g.members[m].ID] = byTopic
	}
	return byMember
}

// AssignmentSize is the size of one member's round assignment.
type AssignmentSize struct {
	Topics, Partitions int32
	// NameBytes is the total length of the topic names.
	NameBytes uint32
	lastTopic int32 // 1 + the topic index
}

// AssignmentSizes returns the size of each member's round assignment.
func (p *Plan) AssignmentSizes() []AssignmentSize {
	g := p.group
	sizes := make([]AssignmentSize, len(g.members))
	for t := range int32(len(g.topics)) {
		topic := &g.topics[t]
		for _, m := range p.roundAssignment[topic.Start:topic.End] {
			if m == NoOwner {
				continue
			}
			size := &sizes[m]
			if size.lastTopic != t+1 {
				size.lastTopic = t + 1
				size.Topics++
				size.NameBytes += uint32(len(topic.Name))
			}
			size.Partitions++
		}
	}
	return sizes
}
