package cpu

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// An operand is where an instruction finds or leaves a value: in a buffer, or
// else in one of the worker's tiles.
type operand struct {
	buffer  *buffer
	strides []int // along the domain's axes, for a buffer that is broadcast
	tile    int
	perRow  bool // whether it has one element for each row
}

// bind gives every operand of the loop its place, and returns the number of
// tiles that takes. Values that outlive the loop go straight to their buffers.
func (c *compiler) bind(l *loop, list []*instruction) (tiles int) {
	lastRead := map[*graph.Node]int{}
	for i, in := range list {
		for _, x := range in.inputs {
			lastRead[storage(x.Node)] = i
		}
	}
	places := map[*graph.Node]operand{}
	var freeTiles []int
	var spent []*buffer // whole values that no later instruction reads
	for i, in := range list {
		n := in.node
		perRow := n.Size() != l.size && !n.Op.IsReduction()
		for _, x := range in.inputs {
			place, computed := places[storage(x.Node)]
			if !computed {
				place = operand{buffer: c.buffer(x.Node), perRow: perRow && x.Size() > 1}
				if x.Size() != l.size && !place.perRow {
					place.strides = l.strides(x.Shape, x.to)
				}
			}
			in.operands = append(in.operands, place)
		}
		var released []int
		for k, x := range in.inputs {
			switch place, source := in.operands[k], storage(x.Node); {
			case lastRead[source] != i:
			case place.buffer == nil && !slices.Contains(released, place.tile):
				released = append(released, place.tile)
			case place.buffer != nil && x.Size() == l.size && !l.headReads(source):
				spent = append(spent, place.buffer)
			}
		}

		in.dst.perRow = n.Size() != l.size && !reducesColumns(n)
		switch {
		case n.Op == graph.OpAssign:
			in.dst.buffer = c.buffer(n.Inputs[0])
			c.buffers[n] = in.dst.buffer
		case l.kept[n] || reducesColumns(n):
			if in.dst.buffer = c.buffer(n); n.Size() == l.size {
				in.dst.buffer.inPlaceOf = slices.Clone(spent)
			}
		default:
			// A kernel may overwrite an operand only if the two are laid out alike.
			if alike := slices.IndexFunc(in.operands, func(o operand) bool {
				return o.buffer == nil && o.perRow == in.dst.perRow && slices.Contains(released, o.tile)
			}); alike >= 0 {
				in.dst.tile = in.operands[alike].tile
				released = slices.DeleteFunc(released, func(tile int) bool { return tile == in.dst.tile })
			} else if last := len(freeTiles) - 1; last >= 0 {
				in.dst.tile, freeTiles = freeTiles[last], freeTiles[:last]
			} else {
				in.dst.tile, tiles = tiles, tiles+1
			}
		}
		places[n], freeTiles = in.dst, append(freeTiles, released...)
	}
	return tiles
}

// headReads reports whether other tasks of the step may still need a value.
func (l *loop) headReads(value *graph.Node) bool {
	return l.head != nil && slices.ContainsFunc(l.head.Inputs, func(x *graph.Node) bool { return storage(x) == value })
}
