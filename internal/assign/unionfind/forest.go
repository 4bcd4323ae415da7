// Package unionfind provides a disjoint-set forest over small integers.
package unionfind

// Forest holds the parent of each element. A root is its own parent.
type Forest []int32

// New returns a forest in which each element below size is a set of its own.
func New(size int) Forest {
	f := make(Forest, size)
	for i := range f {
		f[i] = int32(i)
	}
	return f
}

// Find returns the root of the set that contains i, with path halving.
func (f Forest) Find(i int32) int32 {
	for ; f[i] != i; i = f[i] {
		f[i] = f[f[i]]
	}
	return i
}

// Union merges the sets that contain a and b. The root of a's set remains the root.
func (f Forest) Union(a, b int32) {
	root := f.Find(a)
	f[f.Find(b)] = root
}
