package fusion

import (
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const (
	// A kernel waits for memory as long as it takes to do about this many operations on an element.
	freeOperations = 40
	// Products below this size, such as logits, are kept in float32: it costs nothing.
	smallProduct = 1 << 17
)

// A recipe is what it takes to have a node's elements in a kernel.
type recipe struct {
	reads      []Read
	operations int
}

func (r *recipe) add(read Read) {
	if i := slices.IndexFunc(r.reads, func(old Read) bool { return old.Value == read.Value }); i >= 0 {
		r.reads[i].InPlace = r.reads[i].InPlace && read.InPlace
	} else {
		r.reads = append(r.reads, read)
	}
}

// traffic is the number of elements loaded for each of n's, in all and in types narrower than float32.
func (r *recipe) traffic(n *graph.Node) (all, narrow float64) {
	for _, read := range r.reads {
		share := min(1, float64(read.Size())/float64(n.Size()))
		if all += share; read.Type != device.Float32 {
			narrow += share
		}
	}
	return all, narrow
}

type chooser struct {
	operands device.Type
	readers  map[*graph.Node][]*graph.Node // by source
	assigned map[*graph.Node]bool
	recipes  map[*graph.Node]recipe
	values   map[*graph.Node]*Value
}

// chooseValues goes through sorted nodes, and picks those to store.
func chooseValues(nodes []*graph.Node, operands device.Type) map[*graph.Node]*Value {
	c := &chooser{operands, map[*graph.Node][]*graph.Node{}, map[*graph.Node]bool{}, map[*graph.Node]recipe{}, map[*graph.Node]*Value{}}
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *graph.Node) bool { return source(n) != n || IsLiteral(n) })
	for _, n := range nodes {
		for _, x := range n.Inputs {
			c.readers[source(x)] = append(c.readers[source(x)], n)
		}
		if n.Op == graph.OpAssign {
			c.assigned[n.Inputs[0]] = true
		}
	}
	for _, n := range nodes {
		c.choose(n)
	}
	return c.values
}

func (c *chooser) choose(n *graph.Node) {
	r := c.recipe(n)
	c.recipes[n] = r
	if !c.isStored(n, r) {
		return
	}
	v := &Value{Node: n, Type: c.typeOf(n, r), Reads: r.reads}
	if n.Op == graph.OpAssign {
		v.Variable = c.values[n.Inputs[0]]
	}
	if n.Op == OpOperand || n.Op == OpOutput {
		// The output of a variable is copied all the same, as the variable may be assigned.
		if held := c.values[source(n.Inputs[0])]; held != nil && held.Type == v.Type && (n.Op == OpOperand || !held.Op.IsLeaf()) {
			v = held
		}
	}
	if v.Node == n {
		for _, read := range r.reads {
			read.readers = append(read.readers, v)
		}
	}
	c.values[n], c.recipes[n] = v, recipe{reads: []Read{{v, true}}}
}

func (c *chooser) recipe(n *graph.Node) (r recipe) {
	inputs := n.Inputs
	if n.Op == graph.OpAssign {
		inputs = inputs[1:]
	}
	for _, x := range inputs {
		of := c.recipes[source(x)]
		inPlace := n.Op.IsReduction() || n.Op == graph.OpAssign || n.Op == OpOperand || n.Op == OpOutput || n.Op.IsElementwise() && x.Size() == n.Size()
		for _, read := range of.reads {
			r.add(Read{read.Value, read.InPlace && inPlace})
		}
		r.operations += of.operations
	}
	switch n.Op {
	case graph.OpBroadcast, graph.OpTranspose, graph.OpSlice:
	case graph.OpConcat, OpUnpool:
		r.operations += 4 * len(inputs)
	case graph.OpDiv, graph.OpPow, graph.OpSqrt, graph.OpExp, graph.OpLog, graph.OpErf, graph.OpTanh, graph.OpSigmoid, graph.OpSin, graph.OpCos:
		r.operations += 8
	default:
		r.operations++
	}
	return r
}

func (c *chooser) isStored(n *graph.Node, r recipe) bool {
	switch n.Op {
	case graph.OpAssign, graph.OpMaxPool, OpWinner, OpOperand, OpOutput:
		return true
	}
	if n.Op.IsLeaf() || n.Op.IsReduction() || IsProduct(n) || r.operations > freeOperations {
		return true
	}
	traffic, _ := r.traffic(n)
	readers := c.readers[n]
	// Storing takes a write, and a read for each reader.
	if len(readers) > 1 && traffic > 2.2 {
		return true
	}
	return slices.ContainsFunc(readers, func(reader *graph.Node) bool {
		switch reader.Op {
		case OpOperand: // It is written anyway.
			return len(readers) > 1 && traffic > 1.25
		case graph.OpMaxPool, OpUnpool: // Windows overlap.
			return traffic > 1.25
		case graph.OpAssign: // Another thread might already have overwritten what it reads.
			return slices.ContainsFunc(r.reads, func(read Read) bool { return c.assigned[read.Node] && !read.InPlace })
		}
		repeats := reader.Op.IsElementwise() && reader.Size() > n.Size()
		return repeats && r.operations > 0 && (n.Size() > 1 || r.operations > 4)
	})
}

func (c *chooser) typeOf(n *graph.Node, r recipe) device.Type {
	all, narrow := r.traffic(n)
	switch {
	case n.Op == OpWinner && Span(n.Window, 0)*Span(n.Window, 1) <= 256:
		return device.Byte
	case n.Op == OpWinner, n.Op == OpOutput, n.Op == graph.OpAssign, n.Op.IsReduction(), n.Op == graph.OpMatMul && n.Size() < smallProduct:
		return device.Float32
	case n.Op == OpOperand, IsProduct(n), narrow > 0.75*all:
		return c.operands
	}
	return device.Float32
}
