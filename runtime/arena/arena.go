// Package arena places values in one piece of memory, by their lifetimes.
package arena

import (
	"cmp"
	"slices"
)

// A Block is memory that is in use from one time to another, both included.
type Block struct{ Size, First, Last int }

// Pack returns an offset for each block, and the size of the whole. Placing the
// largest first suits inference. In training lifetimes nest, and longest first is better.
func Pack(blocks []Block) (offsets []int, size int) {
	order := make([]int, len(blocks))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return blocks[b].Size - blocks[a].Size })
	offsets, size = place(blocks, order)
	life := func(i int) int { return blocks[i].Last - blocks[i].First }
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(life(b), life(a)) })
	if others, otherSize := place(blocks, order); otherSize <= size {
		return others, otherSize
	}
	return offsets, size
}

type placed struct {
	Block
	offset int
}

// place gives each block in turn the lowest offset that is free throughout its life.
func place(blocks []Block, order []int) (offsets []int, end int) {
	const tooSmallToShare = 1 << 8
	offsets = make([]int, len(blocks))
	var taken []placed // by offset
	for _, i := range order {
		if b := blocks[i]; b.Size >= tooSmallToShare {
			offsets[i] = lowestGap(taken, b)
			at, _ := slices.BinarySearchFunc(taken, offsets[i], func(p placed, offset int) int { return p.offset - offset })
			taken, end = slices.Insert(taken, at, placed{b, offsets[i]}), max(end, offsets[i]+b.Size)
		}
	}
	for _, i := range order {
		if b := blocks[i]; b.Size < tooSmallToShare {
			offsets[i], end = end, end+b.Size
		}
	}
	return offsets, end
}

func lowestGap(taken []placed, b Block) (offset int) {
	for _, other := range taken {
		if other.First > b.Last || other.Last < b.First {
			continue
		}
		if offset+b.Size <= other.offset {
			break
		}
		offset = max(offset, other.offset+other.Size)
	}
	return offset
}
