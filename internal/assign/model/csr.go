package model

import (
	"slices"
	"unsafe"
)

// CSRLists is a sequence of integer lists in compressed sparse row form.
type CSRLists struct{ items, ends []int32 }

// NewCSRLists returns no lists, with capacity for listCount lists of itemCount in total.
func NewCSRLists(listCount, itemCount int) CSRLists {
	buffer := make([]int32, listCount+itemCount)
	return CSRLists{buffer[listCount:listCount], buffer[:0:listCount]}
}

// newSingleList returns one list of the indexes below count.
func newSingleList(count int) CSRLists {
	if count < len(smallIndexes) {
		return CSRLists{getSharedIndexRange(count), smallIndexes[count : count+1]}
	}
	return CSRLists{NewIndexRange(count), []int32{int32(count)}}
}

// AppendItems extends the list under construction.
func (l *CSRLists) AppendItems(items ...int32) { l.items = append(l.items, items...) }

// EndList completes the list under construction.
func (l *CSRLists) EndList() { l.ends = append(l.ends, int32(len(l.items))) }

// Len returns the number of lists.
func (l CSRLists) Len() int { return len(l.ends) }

// ItemCount returns the sum of the lists' lengths.
func (l CSRLists) ItemCount() int { return len(l.items) }

// Items returns the concatenation of the lists.
func (l CSRLists) Items() []int32 { return l.items }

// At returns list i.
func (l CSRLists) At(i int32) []int32 {
	start, end := int32(0), l.ends[i]
	if i > 0 {
		start = l.ends[i-1]
	}
	return l.items[start:end:end]
}

// Expand replaces each item v by the non-empty range from first[v] up to first[v+1].
func (l CSRLists) Expand(first []int32) CSRLists {
	if int(first[len(first)-1]) == len(first)-1 {
		return l
	}
	expanded := NewCSRLists(l.Len(), 2*l.ItemCount())
	for i := range int32(l.Len()) {
		for _, v := range l.At(i) {
			for item := first[v]; item < first[v+1]; item++ {
				expanded.items = append(expanded.items, item)
			}
		}
		expanded.EndList()
	}
	return expanded
}

// Transpose returns, for each value below width, the lists that contain it.
func (l CSRLists) Transpose(width int) CSRLists { return transposeLists(l.Len(), width, l.At) }

func transposeLists(count, width int, getList func(int32) []int32) CSRLists {
	ends := make([]int32, width)
	for i := range int32(count) {
		for _, value := range getList(i) {
			ends[value]++
		}
	}
	items := make([]int32, convertToPrefixSums(ends))
	for i := range int32(count) {
		for _, value := range getList(i) {
			items[ends[value]] = i
			ends[value]++
		}
	}
	return CSRLists{items, ends}
}

// GroupBy returns, for each key below keyCount, the indexes below count that have it.
func GroupBy(keyCount, count int, getKey func(int32) int32) CSRLists {
	buffer := make([]int32, keyCount+count)
	ends, items := buffer[:keyCount], buffer[keyCount:]
	for i := range int32(count) {
		ends[getKey(i)]++
	}
	convertToPrefixSums(ends)
	for i := range int32(count) {
		key := getKey(i)
		items[ends[key]] = i
		ends[key]++
	}
	return CSRLists{items, ends}
}

// convertToPrefixSums replaces each size by the sum of those before it.
func convertToPrefixSums(sizes []int32) (total int32) {
	for i, size := range sizes {
		sizes[i], total = total, total+size
	}
	return total
}

// deduplicate removes repeated lists in place. It returns the distinct lists, and the
// new index of each original list.
func (l CSRLists) deduplicate() (distinct CSRLists, indexes []int32) {
	if l.Len() <= 1 {
		return l, getSharedIndexRange(l.Len())
	}
	distinct, indexes = CSRLists{l.items[:0], l.ends[:0]}, make([]int32, l.Len())
	indexByList, start := map[string]int32{}, int32(0)
	for i, end := range l.ends {
		list := l.items[start:end]
		start = end
		if i > 0 && slices.Equal(list, distinct.At(indexes[i-1])) {
			indexes[i] = indexes[i-1]
			continue
		}
		index, found := indexByList[AliasAsString(list)]
		if !found {
			index = int32(distinct.Len())
			distinct.AppendItems(list...)
			distinct.EndList()
			indexByList[AliasAsString(distinct.At(index))] = index
		}
		indexes[i] = index
	}
	return distinct, indexes
}

// AliasAsString returns the memory of list without a copy, for use as a map key or in a
// vectorized comparison. list must not change while the string is in use.
func AliasAsString[T byte | MemberIndex | int32](list []T) string {
	return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(list))), len(list)*int(unsafe.Sizeof(T(0))))
}
