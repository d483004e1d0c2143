// Package graph is the intermediate representation that models, losses,
// gradients and optimisers are all written in.
//
// A graph is a set of immutable nodes, each with one float32 value of a fixed
// shape. Truth values are 0 and 1, and indices are whole floats. Images are
// channels-last. The functions that build nodes simplify as they go: transposes
// and broadcasts drift towards the outputs, where most of them cancel. So a
// builder may return a node of another Op than its name suggests.
//
// Builders panic with an [Error] on shapes that do not fit. Code that builds
// from outside input defers [Catch].
package graph

import "fmt"

// Node is one value and the way to compute it.
type Node struct {
	Op     Op
	Inputs []*Node
	Shape  Shape

	Name    string    // OpInput, OpVariable
	Data    []float32 // OpConstant, OpVariable; row-major
	Role    Role      // OpVariable
	Axes    []int     // the permutation of OpTranspose, else the axes that the Op works along
	Start   []int     // OpSlice, OpEmbed
	Step    []int     // OpSlice, OpEmbed
	Window  Window    // convolutions and pooling
	Epsilon float32   // OpBatchNorm
}

// Role says what training may do to a variable.
type Role uint8

const (
	// Parameter is stepped along its gradient.
	Parameter Role = iota
	// State is never stepped: running statistics, momentum, masks.
	State
	// AbsentBias is a bias of zeros that the model does not have but could
	// gain. It is never stepped.
	AbsentBias
)

// Tensor is a value outside any graph.
type Tensor struct {
	Shape Shape
	Data  []float32
}

// Input is a value that is supplied for each run.
func Input(name string, shape ...int) *Node {
	return &Node{Op: OpInput, Name: name, Shape: shape}
}

// Constant is a value that never changes. It keeps data without copying it.
func Constant(data []float32, shape ...int) *Node {
	require(len(data) == Shape(shape).Size(), "%d values cannot have shape %v", len(data), Shape(shape))
	return &Node{Op: OpConstant, Data: data, Shape: shape}
}

// Scalar is a constant of rank zero.
func Scalar(value float32) *Node { return Constant([]float32{value}) }

// Variable is a value that lasts from run to run and may be shared by several
// graphs. Its Data may be edited in place between runs, and by [Assign] during
// one, as the engine's Program lays down. Nil data stands for zeros.
func Variable(name string, role Role, data []float32, shape ...int) *Node {
	if data == nil {
		data = make([]float32, Shape(shape).Size())
	}
	n := Constant(data, shape...)
	n.Op, n.Name, n.Role = OpVariable, name, role
	return n
}

// Assign overwrites a variable once everything else in the run has read it.
func Assign(variable, value *Node) *Node {
	require(variable.Op == OpVariable, "cannot assign to %v", variable)
	return &Node{Op: OpAssign, Inputs: []*Node{variable, Reshape(value, variable.Shape...)}, Shape: variable.Shape}
}

// StopGradient is x, treated as a constant by differentiation.
func StopGradient(x *Node) *Node { return alias(OpStopGradient, x) }

// Recall is x as a later part of the run reads it. Engines do not fuse across
// it, so what is computed from it is computed late and need not be kept.
func Recall(x *Node) *Node { return alias(OpRecall, x) }

func alias(op Op, x *Node, arguments ...*Node) *Node {
	return &Node{Op: op, Inputs: append([]*Node{x}, arguments...), Shape: x.Shape}
}

// Size is the number of elements in the node's value.
func (n *Node) Size() int { return n.Shape.Size() }

// Rank is the number of axes of the node's value.
func (n *Node) Rank() int { return len(n.Shape) }

// Source looks through views to the node that holds n's elements.
func (n *Node) Source() *Node {
	for n.Op.IsView() {
		n = n.Inputs[0]
	}
	return n
}

// IsScalar reports whether n is the given single constant.
func (n *Node) IsScalar(value float32) bool {
	return n.Op == OpConstant && len(n.Data) == 1 && n.Data[0] == value
}

// With is the same operation on other inputs of the same shapes.
func (n *Node) With(inputs ...*Node) *Node {
	twin := *n
	twin.Inputs = inputs
	return &twin
}

func (n *Node) String() string {
	if n.Name != "" {
		return fmt.Sprintf("%v %q %v", n.Op, n.Name, n.Shape)
	}
	return fmt.Sprintf("%v %v", n.Op, n.Shape)
}
