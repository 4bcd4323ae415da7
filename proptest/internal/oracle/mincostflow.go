package oracle

// arc has a convex cost, which is a function of its flow.
type arc struct {
	from, to, flow, capacity int
	computeCost              func(flow int) Cost
	// forwardCost and reverseCost are the marginal costs of one unit more and one less.
	forwardCost, reverseCost Cost
}

func (a *arc) addFlow(delta int) {
	a.flow += delta
	current := a.computeCost(a.flow)
	a.forwardCost, a.reverseCost = a.computeCost(a.flow+1).subtract(current), a.computeCost(a.flow-1).subtract(current)
}

type graph struct {
	arcs      []*arc
	adjacency [][]*arc // by node, the incident arcs
}

func (g *graph) addNode() int {
	g.adjacency = append(g.adjacency, nil)
	return len(g.adjacency) - 1
}

func (g *graph) addArc(from, to, capacity int, computeCost func(int) Cost) {
	a := &arc{from: from, to: to, capacity: capacity, computeCost: computeCost}
	a.addFlow(0)
	g.arcs = append(g.arcs, a)
	g.adjacency[from], g.adjacency[to] = append(g.adjacency[from], a), append(g.adjacency[to], a)
}

// SolveByMinCostFlow returns the minimum cost by successive shortest paths, with one source node per partition.
func (p *Problem) SolveByMinCostFlow() (minCost Cost) {
	var g graph
	partitionCount, sink := len(p.Partitions), g.addNode()
	hosts, members := make([]int, len(p.Members)), make([]int, len(p.Members))
	for host := range hosts {
		hosts[host] = g.addNode()
		g.addArc(hosts[host], sink, partitionCount, func(load int) Cost { return p.computeHostCost(host, load) })
	}
	for m, member := range p.Members {
		members[m] = g.addNode()
		g.addArc(members[m], hosts[member.Host], partitionCount, func(load int) Cost { return p.computeBalanceCost(goalMembers, m, load) })
	}
	topicMemberNodes := map[[2]int]int{}
	for _, partition := range p.Partitions {
		source := g.addNode()
		for _, m := range partition.Subscribers {
			pair := [2]int{partition.Topic, m}
			if topicMemberNodes[pair] == 0 {
				topicMemberNodes[pair] = g.addNode()
				g.addArc(topicMemberNodes[pair], members[m], partitionCount, func(count int) Cost { return p.computeBalanceCost(goalTopics, m, count) })
			}
			g.addArc(source, topicMemberNodes[pair], 1, func(flow int) Cost {
				if flow != 1 {
					return Cost{}
				}
				return p.computePlacementCost(partition, m)
			})
		}
		g.augmentShortestPath(source, sink)
	}
	for _, a := range g.arcs {
		minCost = minCost.add(a.computeCost(a.flow))
	}
	return minCost
}

// augmentShortestPath sends one unit along a shortest path, found by Bellman-Ford.
func (g *graph) augmentShortestPath(source, sink int) {
	distance, parentArc := make([]Cost, len(g.adjacency)), make([]*arc, len(g.adjacency))
	queued := make([]bool, len(g.adjacency))
	for queue := []int{source}; len(queue) > 0; queue = queue[1:] {
		u := queue[0]
		queued[u] = false
		for _, a := range g.adjacency[u] {
			v, cost, hasResidualCapacity := a.to, a.forwardCost, a.flow < a.capacity
			if v == u {
				v, cost, hasResidualCapacity = a.from, a.reverseCost, a.flow > 0
			}
			if !hasResidualCapacity || v == source {
				continue
			}
			if d := distance[u].add(cost); parentArc[v] == nil || d.less(distance[v]) {
				distance[v], parentArc[v] = d, a
				if !queued[v] {
					queued[v], queue = true, append(queue, v)
				}
			}
		}
	}
	for v := sink; v != source; {
		if a := parentArc[v]; a.to == v {
			a.addFlow(1)
			v = a.from
		} else {
			a.addFlow(-1)
			v = a.to
		}
	}
}
