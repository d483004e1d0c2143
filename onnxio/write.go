package onnxio

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/onnx-gwp/onnx-gwp/internal/atomicfile"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// Round sets the variables to the values that [Model.Write] would store.
func (m *Model) Round() {
	for _, t := range m.variables {
		if t.changed() {
			t.Type().Round(t.variable.Data)
		}
	}
}

// Write saves the model with its variables' current values, and lists the files
// written: path, and a side file if the model is over 2 GB. Whatever happens,
// path holds either its earlier contents or the whole new model.
//
// Write must not run at the same time as another method of the model.
func (m *Model) Write(path string) (files []string, err error) { return m.write(path, maxFileBytes) }

// WriteSparse is [Model.Write], with each weight stored as a sparse initializer if
// that is smaller. onnxruntime reads those, but many other tools do not.
func (m *Model) WriteSparse(path string) (files []string, err error) {
	return m.write(path, maxFileBytes, m.storeSparsely)
}

func (m *Model) write(path string, limit int, last ...func(*edits)) (files []string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot write %s: %w", path, withoutPath(err))
		}
	}()
	if m.isInput(path) {
		return nil, errors.New("it is part of the input model, which is never overwritten")
	}
	var draft edits
	defer draft.undo()
	if err := try(func() { m.storeVariables(&draft) }); err != nil {
		return nil, err
	}
	for _, edit := range last {
		edit(&draft)
	}
	files = []string{path}
	if proto.Size(m.file) > limit {
		side, err := m.writeSideFile(path, &draft)
		if err != nil {
			return nil, err
		}
		files = append(files, side)
	}
	earlier := sideFilesOf(path)
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m.file)
	if err == nil {
		err = atomicfile.WriteChunks(path, data)
	}
	if err != nil {
		m.removeSideFiles(files[1:], earlier)
		return nil, err
	}
	m.removeSideFiles(earlier, files)
	return files, nil
}

// reloaded is the model that writing and reading would give.
func (m *Model) reloaded() (_ *Model, err error) {
	var draft edits
	defer draft.undo()
	if err := try(func() { m.storeVariables(&draft) }); err != nil {
		m.blame(&err)
		return nil, err
	}
	data, err := proto.Marshal(m.file)
	if err != nil {
		return nil, err
	}
	return (&Model{name: m.name, files: m.files}).load(data)
}

// removeSideFiles only tidies up, so it cannot fail.
func (m *Model) removeSideFiles(files, except []string) {
	for _, side := range files {
		if !slices.Contains(except, side) && !m.isInput(side) {
			_ = os.Remove(side)
		}
	}
}

func (m *Model) isInput(path string) bool {
	target, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(m.files, func(file string) bool {
		info, err := os.Stat(file)
		return err == nil && os.SameFile(info, target)
	})
}

// edits are changes to the file that last for one write, so that each write
// starts from the file as it was read.
type edits []func()

func set[T any](e *edits, field *T, value T) {
	old := *field
	*e, *field = append(*e, func() { *field = old }), value
}

func (e *edits) undo() {
	for _, undo := range slices.Backward(*e) {
		undo()
	}
}

func (m *Model) storeVariables(draft *edits) {
	for _, t := range m.variables {
		changed := t.changed()
		if t.home.step != nil {
			if !t.differsFromFile() {
				continue
			}
			m.addToFile(t, draft)
		}
		data := t.variable.Data
		require(len(data) == t.Size(), "the weights %q have changed in size", t.name)
		if changed {
			data = slices.Clone(data)
			t.Type().Round(data)
			require(allFinite(data), "the weights %q are not all finite as %v", t.name, t.Type())
		}
		switch {
		case t.Type() == onnxpb.Float32 && t.Floats != nil:
			set(draft, &t.Floats, data)
		case t.Type() == onnxpb.Float32 || changed:
			clearElements(t.Tensor, draft)
			set(draft, &t.Raw, onnxpb.Encode(t.Type(), data))
		}
	}
}

// differsFromFile reports whether the file needs a tensor that it does not have.
func (t *tensor) differsFromFile() bool {
	if t.origin == nil {
		return slices.ContainsFunc(t.variable.Data, func(x float32) bool { return x != 0 })
	}
	return t.changed() || t.origin.changed()
}

// addToFile makes a new tensor an initializer, and has its node read it.
func (m *Model) addToFile(t *tensor, draft *edits) {
	set(draft, &t.home.node.Inputs, withElement(t.home.node.Inputs, t.home.index, t.name))
	m.addInitializer(t, draft)
}

func (m *Model) addInitializer(t *tensor, draft *edits) {
	g := m.file.Graph
	set(draft, &g.Initializers, append(g.Initializers, t.Tensor))
	if m.file.GetIrVersion() < 4 { // Until then, initializers had to be inputs too.
		set(draft, &g.Inputs, append(g.Inputs, onnxpb.NewValue(t.name, t.Type(), t.Shape()...)))
	}
}
