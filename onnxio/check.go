package onnxio

import (
	"fmt"
	"slices"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// oldestOpset is the first in which operators broadcast as NumPy does.
const oldestOpset = 7

// Check reports what stops the model from being lowered at any shape: that it is
// quantised, or has operators that are not supported.
func (m *Model) Check() (err error) {
	defer m.blame(&err)
	defer graph.Catch(&err)
	var quantised, unsupported []*step
	for _, s := range m.steps {
		switch {
		case isQuantised(s.op):
			quantised = append(quantised, s)
		case operators[s.op] == nil:
			unsupported = append(unsupported, s)
		}
	}
	require(quantised == nil, "is quantised, with %s; start from the float model, and quantise afterwards",
		tally(slices.Concat(quantised, unsupported)))
	require(unsupported == nil, "has operators that are not supported: %s", tally(unsupported))
	require(m.Opset() >= oldestOpset, "has opset %d, and the oldest supported is %d; raise it with onnx.version_converter",
		m.Opset(), oldestOpset)
	for _, v := range slices.Concat(suppliedInputs(m.file.Graph), m.file.Graph.Outputs) {
		require(v.Type == nil || v.Element().IsNumber(), "%q holds %v values, which are not supported", v.GetName(), v.Element())
	}
	return nil
}

func isQuantised(op string) bool {
	marks := []string{"uantize", "QLinear", "Integer", "NBits", "QGemm", "QAttention"}
	return slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(op, mark) })
}

// tally names each operator once, with the first of its nodes.
func tally(steps []*step) string {
	count := map[string]int{}
	for _, s := range steps {
		count[s.op]++
	}
	var entries []string
	for _, s := range steps {
		switch others := count[s.op] - 1; {
		case others == 0:
			entries = append(entries, fmt.Sprintf("%s (node %q)", s.op, s.name))
		case others > 0:
			entries = append(entries, fmt.Sprintf("%s (node %q and %d more)", s.op, s.name, others))
		}
		delete(count, s.op)
	}
	return strings.Join(entries, ", ")
}
