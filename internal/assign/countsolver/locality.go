package countsolver

import (
	"slices"

	"github.com/kassign/kassign/internal/assign/model"
)

// localityIndex is the index of a locality class within its batch.
type localityIndex int32

// neutralLocality is the class of the partitions that are rack-local for all eligible
// members or for none. Every batch has it.
const neutralLocality localityIndex = 0

// localityClass is the partitions of a batch that are local to the same racks.
type localityClass struct {
	size   int32
	ranges []model.PartitionRange
	// racks is nil for a rack node or neutralLocality, and may include ineligible racks.
	racks []int32
}

// ownership is the number of partitions that a member owns in a locality class.
type ownership struct {
	locality      localityIndex
	member, count int32
}

// localityClassifier groups the partitions of a batch into locality classes. It reuses
// its buffers for each batch.
type localityClassifier struct {
	group *model.Group
	racks model.RackClasses

	isRackEligible []bool // by rack: whether it has an eligible member
	eligibleRacks  []int32

	localities        []localityClass
	ownerships        []ownership     // in order of locality class
	rackNodes         []localityIndex // by rack; neutralLocality if it has no local partition
	racksWithNode     []int32         // the racks whose node is not neutralLocality
	localityByRackSet []localityIndex // unclassified unless in seenRackSets
	seenRackSets      []int32         // of the current batch

	ranges      []model.PartitionRange // backing array of all classes' ranges
	ownedCounts []int32                // by member; zero between batches
}

const unclassified localityIndex = -1

func newLocalityClassifier(group *model.Group, racks model.RackClasses) *localityClassifier {
	members := len(group.Members())
	s := &localityClassifier{group: group, racks: racks, rackNodes: make([]localityIndex, racks.Count)}
	if racks.Count > 1 {
		s.isRackEligible, s.localityByRackSet = make([]bool, racks.Count), slices.Repeat([]localityIndex{unclassified}, racks.RackSets.Len())
	}
	if group.HasClaims() {
		s.ownedCounts, s.ownerships = make([]int32, members), make([]ownership, 0, members)
	}
	return s
}

// setEligibleRacks records the racks of the member classes with a non-zero share.
func (s *localityClassifier) setEligibleRacks(p *problem, classes []int32, shares []bounds) {
	if s.racks.Count == 1 {
		return
	}
	for _, rack := range s.eligibleRacks {
		s.isRackEligible[rack] = false
	}
	s.eligibleRacks = s.eligibleRacks[:0]
	for i, c := range classes {
		if shares[i].High == 0 {
			continue
		}
		for _, m := range p.membersByClass.At(c) {
			if rack := s.racks.MemberClass(m); !s.isRackEligible[rack] {
				s.isRackEligible[rack], s.eligibleRacks = true, append(s.eligibleRacks, rack)
			}
		}
	}
}

// rackNode returns the locality class from which member receives partitions.
func (s *localityClassifier) rackNode(member int32) localityIndex {
	return s.rackNodes[s.racks.MemberClass(member)]
}

// isCrossRack reports whether member would fetch class l across racks.
func (s *localityClassifier) isCrossRack(l localityIndex, member int32) bool {
	return l != neutralLocality && l != s.rackNode(member) && !slices.Contains(s.localities[l].racks, s.racks.MemberClass(member))
}

// classifyPartitions makes topics the current batch.
func (s *localityClassifier) classifyPartitions(topics []int32) {
	for _, rack := range s.racksWithNode {
		s.rackNodes[rack] = neutralLocality
	}
	s.localities, s.racksWithNode = append(s.localities[:0], localityClass{}), s.racksWithNode[:0]
	if len(s.eligibleRacks) <= 1 {
		s.classifyAsNeutral(topics)
	} else {
		s.classifyByRackSet(topics)
	}
	if s.group.HasClaims() {
		s.countOwnerships()
	}
}

func (s *localityClassifier) classifyAsNeutral(topics []int32) {
	all, ranges, size := s.group.Topics(), slices.Grow(s.ranges[:0], 2*len(topics)), int32(0)
	for _, t := range topics {
		tail, head := rotatePartitions(t, all[t].PartitionRange)
		ranges, size = append(ranges, tail, head), size+all[t].Len()
	}
	s.ranges, s.localities[neutralLocality].ranges, s.localities[neutralLocality].size = ranges, ranges, size
}

// classifyByRackSet is a counting sort of the partitions by locality class.
func (s *localityClassifier) classifyByRackSet(topics []int32) {
	for _, set := range s.seenRackSets {
		s.localityByRackSet[set] = unclassified
	}
	s.seenRackSets = s.seenRackSets[:0]
	all, total := s.group.Topics(), 0
	for _, t := range topics {
		total += int(all[t].Len())
		for p := all[t].Start; p < all[t].End; p++ {
			set := s.racks.RackSetIndex(p)
			if s.localityByRackSet[set] == unclassified {
				s.localityByRackSet[set], s.seenRackSets = s.resolveLocality(s.racks.RackSets.At(set)), append(s.seenRackSets, set)
			}
			s.localities[s.localityByRackSet[set]].size++
		}
	}
	s.ranges = slices.Grow(s.ranges[:0], total)
	free := s.ranges[:total]
	for i := range s.localities {
		l := &s.localities[i]
		l.ranges, free = free[:0:l.size], free[l.size:]
	}
	for _, t := range topics {
		tail, head := rotatePartitions(t, all[t].PartitionRange)
		for _, partitions := range [...]model.PartitionRange{tail, head} {
			for p := partitions.Start; p < partitions.End; p++ {
				l := &s.localities[s.localityByRackSet[s.racks.RackSetIndex(p)]]
				l.ranges = append(l.ranges, model.PartitionRange{Start: p, End: p + 1})
			}
		}
	}
}

// resolveLocality returns a class for partitions local to racks, and creates the
// missing rack nodes.
func (s *localityClassifier) resolveLocality(racks []int32) localityIndex {
	localRackCount := 0
	for _, rack := range racks {
		if s.isRackEligible[rack] {
			localRackCount++
		}
	}
	if localRackCount == 0 || localRackCount == len(s.eligibleRacks) {
		return neutralLocality
	}
	for _, rack := range racks {
		if !s.isRackEligible[rack] {
			continue
		}
		if s.rackNodes[rack] == neutralLocality {
			s.rackNodes[rack], s.racksWithNode = s.addLocality(nil), append(s.racksWithNode, rack)
		}
		if localRackCount == 1 {
			return s.rackNodes[rack]
		}
	}
	return s.addLocality(racks)
}

func (s *localityClassifier) addLocality(racks []int32) localityIndex {
	s.localities = append(s.localities, localityClass{racks: racks})
	return localityIndex(len(s.localities) - 1)
}

func (s *localityClassifier) countOwnerships() {
	previous, ownedCounts, ownerships := s.group.PreviousOwners(), s.ownedCounts, s.ownerships[:0]
	for id := range s.localities {
		first := len(ownerships)
		for _, partitions := range s.localities[id].ranges {
			for _, m := range previous[partitions.Start:partitions.End] {
				if m == model.NoOwner {
					continue
				}
				if ownedCounts[m]++; ownedCounts[m] == 1 {
					ownerships = append(ownerships, ownership{locality: localityIndex(id), member: int32(m)})
				}
			}
		}
		for i := first; i < len(ownerships); i++ {
			owned := &ownerships[i]
			owned.count, ownedCounts[owned.member] = ownedCounts[owned.member], 0
		}
	}
	s.ownerships = ownerships
}
