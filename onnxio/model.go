// Package onnxio reads ONNX models, lowers them to graphs and writes them back.
//
// A [Model] keeps the file as it was read, and owns one [graph.Variable] for
// each of its weights. Every graph from [Model.Lower] shares those variables, and
// [Model.Write] stores their current values in a copy of the file.
package onnxio

import (
	"fmt"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// Model is an ONNX file and its weights.
type Model struct {
	name  string
	files []string
	file  *onnxpb.Model

	main      *block
	steps     []*step // of every block, each after those that it reads
	names     map[string]bool
	variables []*tensor
	layers    []*Layer
}

// Value describes an input or output.
type Value struct {
	Name string
	Dims []int  // -1 where dynamic, and nil if the rank is open
	Type string // such as "float32" or "int64"
}

// Files lists the file that the model was read from, and then its side files.
func (m *Model) Files() []string { return slices.Clone(m.files) }

// Inputs describes what a run must be given. Initializers are not among them,
// even if the file lists them so.
func (m *Model) Inputs() []Value { return describe(suppliedInputs(m.file.Graph)) }

// Outputs describes the results of a run.
func (m *Model) Outputs() []Value { return describe(m.file.Graph.Outputs) }

func suppliedInputs(g *onnxpb.Graph) []*onnxpb.Value {
	stored := map[string]bool{}
	for _, t := range g.Initializers {
		stored[t.GetName()] = true
	}
	return slices.DeleteFunc(slices.Clone(g.Inputs), func(v *onnxpb.Value) bool { return stored[v.GetName()] })
}

func describe(values []*onnxpb.Value) []Value {
	described := make([]Value, len(values))
	for i, v := range values {
		described[i] = Value{Name: v.GetName(), Type: v.Element().String()}
		if v.Shape() != nil {
			described[i].Dims = []int{}
		}
		for _, d := range v.Shape().GetDims() {
			length := -1
			if d.Length != nil {
				length = int(max(-1, d.GetLength()))
			}
			described[i].Dims = append(described[i].Dims, length)
		}
	}
	return described
}

// Opset is the version of ONNX's own operators that the model uses.
func (m *Model) Opset() int { return standardOpset(m.file.Opsets, 0) }

func standardOpset(opsets []*onnxpb.Opset, otherwise int) int {
	for _, opset := range opsets {
		if isStandard(opset.GetDomain()) {
			return int(opset.GetVersion())
		}
	}
	return otherwise
}

func isStandard(domain string) bool { return domain == "" || domain == "ai.onnx" }

// Metadata is the value of an entry in the model's metadata, or "".
func (m *Model) Metadata(key string) string { return entry(m.file.Metadata, key).GetValue() }

// SetMetadata adds or replaces an entry in the model's metadata.
func (m *Model) SetMetadata(key, value string) {
	if e := entry(m.file.Metadata, key); e != nil {
		e.Value = &value
		return
	}
	m.file.Metadata = append(m.file.Metadata, &onnxpb.Entry{Key: &key, Value: &value})
}

func entry(entries []*onnxpb.Entry, key string) *onnxpb.Entry {
	for _, e := range entries {
		if e.GetKey() == key {
			return e
		}
	}
	return nil
}

// freshName claims a name that no value of the file has.
func (m *Model) freshName(stem string) string {
	name := stem
	for i := 2; m.names[name]; i++ {
		name = fmt.Sprint(stem, "_", i)
	}
	m.names[name] = true
	return name
}

// blame, when deferred, starts an error with the model's name.
func (m *Model) blame(err *error) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", m.name, *err)
	}
}
