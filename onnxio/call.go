package onnxio

import (
	"maps"
	"math"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// An operator builds a node's first output. It stops with [graph.Fail] on anything
// that it does not support.
type operator func(c *call) *graph.Node

// A family is a table of operators by name.
type family struct {
	name      string
	operators map[string]operator
}

var families = []family{
	{"Products", productOperators},
	{"Pooling", poolOperators},
	{"Normalisation", normOperators},
	{"Activations", activationOperators},
	{"Arithmetic", arithmeticOperators},
	{"Logic and types", logicOperators},
	{"Reductions", reduceOperators},
	{"Shapes", shapeOperators},
	{"Indexing", indexOperators},
	{"Resizing", resizeOperators},
	{"Control flow", controlOperators},
}

// operators is filled in init, because those of control flow refer back to it.
var operators = map[string]operator{}

func init() {
	for _, f := range families {
		maps.Copy(operators, f.operators)
	}
}

// A call is a step as its operator sees it.
type call struct {
	*frame
	*step
	arguments []value
	element   onnxpb.Element // of the first output; that of the first input unless the operator sets it
	further   []value        // the outputs after the first
}

func (c *call) has(i int) bool { return i < len(c.arguments) && c.arguments[i].Node != nil }

func (c *call) argument(i int) value {
	require(c.has(i), "its input %d is missing", i+1)
	return c.arguments[i]
}

func (c *call) in(i int) *graph.Node { return c.argument(i).Node }

// all lists the inputs of an operator that takes one or more.
func (c *call) all() []*graph.Node {
	nodes := make([]*graph.Node, max(1, len(c.arguments)))
	for i := range nodes {
		nodes[i] = c.in(i)
	}
	return nodes
}

// numbers reads an input that must be a constant.
func (c *call) numbers(i int) []float64 {
	data, ok := c.evaluate(c.in(i))
	require(ok, "its input %q must be a constant, or follow from shapes and constants", c.inputs[i].name)
	return data
}

func (c *call) number(i int) float64 {
	data := c.numbers(i)
	require(len(data) == 1, "its input %q must be one number", c.inputs[i].name)
	return data[0]
}

func (c *call) integers(i int) []int { return saturated(c.numbers(i)) }

// saturated keeps the huge numbers that mean "to the end" clear of overflow.
func saturated[T int64 | float64](numbers []T) []int {
	integers := make([]int, len(numbers))
	for i, x := range numbers {
		if !math.IsNaN(float64(x)) {
			integers[i] = int(max(-math.MaxInt32, min(x, math.MaxInt32)))
		}
	}
	return integers
}

// listOrInput reads integers that were an attribute in early opsets, and are an
// input in later ones. They are nil if the node has neither.
func (c *call) listOrInput(name string, i int) []int {
	if c.has(i) {
		return c.integers(i)
	}
	return c.list(name, nil)
}

func (c *call) list(name string, otherwise []int) []int {
	if a := c.attributes[name]; a != nil {
		return saturated(a.Ints)
	}
	return otherwise
}

func (c *call) int(name string, otherwise int) int {
	if a := c.attributes[name]; a != nil {
		return saturated([]int64{a.GetInt()})[0]
	}
	return otherwise
}

func (c *call) flag(name string) bool { return c.int(name, 0) != 0 }

func (c *call) float(name string, otherwise float32) float32 {
	if a := c.attributes[name]; a != nil {
		return a.GetFloat()
	}
	return otherwise
}

func (c *call) text(name, otherwise string) string {
	if a := c.attributes[name]; a != nil {
		return string(a.Text)
	}
	return otherwise
}

// axis reads the attribute "axis" as an axis of the first input.
func (c *call) axis(otherwise int) int { return c.in(0).Shape.Axis(c.int("axis", otherwise)) }

// axesOrAll checks axes of the first input, and takes nil for all of them.
func (c *call) axesOrAll(axes []int) []int {
	if axes == nil {
		return graph.Identity(c.in(0).Rank())
	}
	checked := make([]int, len(axes))
	for i, axis := range axes {
		checked[i] = c.in(0).Shape.Axis(axis)
	}
	return checked
}

// emit makes the results the node's outputs, for an operator to return.
func (c *call) emit(results []value) *graph.Node {
	require(len(results) > 0, "it has no results")
	c.element, c.further = results[0].element, results[1:]
	return results[0].Node
}

// choice looks up a text attribute among its supported values.
func choice[T any](c *call, name, otherwise string, options map[string]T) T {
	option, ok := options[c.text(name, otherwise)]
	require(ok, "%s %q is not supported", name, c.text(name, otherwise))
	return option
}

func unary(f func(x *graph.Node) *graph.Node) operator {
	return func(c *call) *graph.Node { return f(c.in(0)) }
}

func binary(f func(a, b *graph.Node) *graph.Node) operator {
	return func(c *call) *graph.Node { return f(c.in(0), c.in(1)) }
}

// variadic combines any number of inputs from the left.
func variadic(f func(a, b *graph.Node) *graph.Node) operator {
	return func(c *call) *graph.Node { return combine(f, c.all()) }
}

func combine(f func(a, b *graph.Node) *graph.Node, nodes []*graph.Node) *graph.Node {
	result := nodes[0]
	for _, x := range nodes[1:] {
		result = f(result, x)
	}
	return result
}
