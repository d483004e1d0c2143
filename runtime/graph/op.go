package graph

import "math"

// Op is a primitive operation.
type Op uint8

// The primitives. Each is documented at the function that builds it.
const (
	OpInput Op = iota
	OpConstant
	OpVariable
	OpAssign

	// Views have the elements of their first input, in the same order.
	OpReshape
	OpStopGradient
	OpRecall
	// These views name the formula that is their first input. The other inputs
	// are its arguments, kept so that a rewrite can recognise and replace it.
	OpBatchNorm
	OpNormalise
	OpSoftmax
	OpLogSoftmax

	// Elementwise operations take inputs of their own rank, and repeat them
	// along axes of length one.
	OpBroadcast
	OpAdd
	OpSub
	OpMul
	OpDiv
	OpMax
	OpMin
	OpPow
	OpLess
	OpEqual
	OpSelect
	OpSquare
	OpSqrt
	OpExp
	OpLog
	OpErf
	OpTanh
	OpSigmoid
	OpFloor
	OpSin
	OpCos

	OpSum
	OpGreatest

	OpTranspose
	OpSlice
	OpEmbed
	OpConcat
	OpGather
	OpScatter

	OpMatMul
	OpConv
	OpConvTranspose
	OpConvWeightGradient
	OpMaxPool
	OpMaxPoolGradient
)

// IsLeaf reports whether the operation has no inputs.
func (op Op) IsLeaf() bool { return op <= OpVariable }

// IsView reports whether the operation's elements are those of its first input.
func (op Op) IsView() bool { return op >= OpReshape && op <= OpLogSoftmax }

// IsRearrangement reports whether the operation only reshapes or transposes its input.
func (op Op) IsRearrangement() bool { return op == OpReshape || op == OpTranspose }

// IsElementwise reports whether each element of the result depends on just the
// matching element of each input.
func (op Op) IsElementwise() bool { return op >= OpBroadcast && op <= OpCos }

// IsReduction reports whether the operation collapses the node's Axes.
func (op Op) IsReduction() bool { return op == OpSum || op == OpGreatest }

// Formula is the definition of an elementwise operation on one element.
// Arguments that the operation does not have are ignored.
func (op Op) Formula() func(a, b, c float64) float64 { return ops[op].formula }

func (op Op) String() string { return ops[op].name }

var ops = [...]struct {
	name    string
	formula func(a, b, c float64) float64
}{
	OpInput:        {name: "Input"},
	OpConstant:     {name: "Constant"},
	OpVariable:     {name: "Variable"},
	OpAssign:       {name: "Assign"},
	OpReshape:      {name: "Reshape"},
	OpStopGradient: {name: "StopGradient"},
	OpRecall:       {name: "Recall"},
	OpBatchNorm:    {name: "BatchNorm"},
	OpNormalise:    {name: "Normalise"},
	OpSoftmax:      {name: "Softmax"},
	OpLogSoftmax:   {name: "LogSoftmax"},

	OpBroadcast: {"Broadcast", func(a, _, _ float64) float64 { return a }},
	OpAdd:       {"Add", func(a, b, _ float64) float64 { return a + b }},
	OpSub:       {"Sub", func(a, b, _ float64) float64 { return a - b }},
	OpMul:       {"Mul", func(a, b, _ float64) float64 { return a * b }},
	OpDiv:       {"Div", func(a, b, _ float64) float64 { return a / b }},
	OpMax:       {"Max", func(a, b, _ float64) float64 { return max(a, b) }},
	OpMin:       {"Min", func(a, b, _ float64) float64 { return min(a, b) }},
	OpPow:       {"Pow", func(a, b, _ float64) float64 { return math.Pow(a, b) }},
	OpLess:      {"Less", func(a, b, _ float64) float64 { return choose(a < b, 1, 0) }},
	OpEqual:     {"Equal", func(a, b, _ float64) float64 { return choose(a == b, 1, 0) }},
	OpSelect:    {"Select", func(a, b, c float64) float64 { return choose(a != 0, b, c) }},
	OpSquare:    {"Square", func(a, _, _ float64) float64 { return a * a }},
	OpSqrt:      {"Sqrt", unary(math.Sqrt)},
	OpExp:       {"Exp", unary(math.Exp)},
	OpLog:       {"Log", unary(math.Log)},
	OpErf:       {"Erf", unary(math.Erf)},
	OpTanh:      {"Tanh", unary(math.Tanh)},
	OpSigmoid:   {"Sigmoid", func(a, _, _ float64) float64 { return 1 / (1 + math.Exp(-a)) }},
	OpFloor:     {"Floor", unary(math.Floor)},
	OpSin:       {"Sin", unary(math.Sin)},
	OpCos:       {"Cos", unary(math.Cos)},

	OpSum:                {name: "Sum"},
	OpGreatest:           {name: "Greatest"},
	OpTranspose:          {name: "Transpose"},
	OpSlice:              {name: "Slice"},
	OpEmbed:              {name: "Embed"},
	OpConcat:             {name: "Concat"},
	OpGather:             {name: "Gather"},
	OpScatter:            {name: "Scatter"},
	OpMatMul:             {name: "MatMul"},
	OpConv:               {name: "Conv"},
	OpConvTranspose:      {name: "ConvTranspose"},
	OpConvWeightGradient: {name: "ConvWeightGradient"},
	OpMaxPool:            {name: "MaxPool"},
	OpMaxPoolGradient:    {name: "MaxPoolGradient"},
}

func unary(f func(float64) float64) func(a, b, c float64) float64 {
	return func(a, _, _ float64) float64 { return f(a) }
}

func choose(condition bool, yes, no float64) float64 {
	if condition {
		return yes
	}
	return no
}
