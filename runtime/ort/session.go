//go:build cgo

package ort

import (
	"errors"
	"fmt"
	"slices"

	onnxruntime "github.com/yalue/onnxruntime_go"
)

// A port is one input or output of a model, as the model declares it.
type port = onnxruntime.InputOutputInfo

// A Session is a model that is ready to run.
type Session struct {
	path            string
	inputs, outputs []port
	native          *onnxruntime.DynamicAdvancedSession
}

// Open loads a model to run on that many threads, or on every core if threads is 0.
func (l *Library) Open(modelPath string, threads int) (*Session, error) {
	session := &Session{path: modelPath}
	if err := session.open(threads, l.provider); err != nil {
		return nil, fmt.Errorf("%s: onnxruntime cannot load it: %w", modelPath, cause(err))
	}
	return session, nil
}

func (s *Session) open(threads int, provider Provider) error {
	options, err := newOptions(threads, provider)
	if err != nil {
		return err
	}
	defer options.Destroy()
	if s.inputs, s.outputs, err = onnxruntime.GetInputOutputInfoWithOptions(s.path, options); err != nil {
		return err
	}
	s.native, err = onnxruntime.NewDynamicAdvancedSession(s.path, names(s.inputs), names(s.outputs), options)
	return err
}

// Close releases the model and its threads.
func (s *Session) Close() error {
	defer returnFreeMemory()
	return s.native.Destroy()
}

// Run takes one tensor for each of the model's inputs and returns one for each output,
// both in the model's order.
func (s *Session) Run(inputs ...Tensor) ([]Tensor, error) {
	if len(inputs) != len(s.inputs) || len(inputs) == 0 {
		return nil, fmt.Errorf("%s: got %d inputs, but the model has %d", s.path, len(inputs), len(s.inputs))
	}
	// The bindings cannot allocate a scalar result, nor tell a scalar from an unknown rank beforehand.
	outputs, err := s.run(inputs, false)
	if errors.Is(err, onnxruntime.ZeroShapeLengthError) {
		outputs, err = s.run(inputs, true)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: onnxruntime cannot run it: %w", s.path, cause(err))
	}
	return outputs, nil
}

func (s *Session) run(inputs []Tensor, expectScalars bool) ([]Tensor, error) {
	arguments := make([]onnxruntime.Value, len(s.inputs))
	defer destroy(arguments)
	results := make([]onnxruntime.Value, len(s.outputs))
	defer destroy(results)

	var err error
	for i, input := range s.inputs {
		if arguments[i], err = toValue(input, inputs[i]); err != nil {
			return nil, err
		}
	}
	for i, output := range s.outputs {
		if results[i], err = reserve(output, inputs[0].Shape, expectScalars); err != nil {
			return nil, err
		}
	}

	// A failed run leaves nil pointers among its results, which must not be destroyed.
	filled := slices.Clone(results)
	if err := s.native.Run(arguments, filled); err != nil {
		return nil, err
	}
	copy(results, filled)

	outputs := make([]Tensor, len(results))
	for i, output := range s.outputs {
		outputs[i] = fromValue(output, results[i])
	}
	return outputs, nil
}

// reserve returns room for an output that the bindings cannot allocate, and nil for any other.
func reserve(output port, inputShape []int, expectScalars bool) (onnxruntime.Value, error) {
	if err := checkType(output); err != nil {
		return nil, err
	}
	shape := fromShape(output.Dimensions)
	switch {
	case expectScalars && len(shape) == 0:
	case output.DataType == onnxruntime.TensorElementDataTypeFloat16:
		// The bindings would allocate one byte for each element.
		if len(shape) > 0 && len(inputShape) > 0 && shape[0] < 0 {
			shape[0] = inputShape[0]
		}
		if len(shape) == 0 || slices.Min(shape) < 0 {
			return nil, fmt.Errorf("the float16 output %q needs a fixed shape, apart from its batch size", output.Name)
		}
	default:
		return nil, nil
	}
	return toValue(output, Tensor{Shape: shape, Data: make([]float32, elementCount(shape))})
}

func names(ports []port) []string {
	list := make([]string, len(ports))
	for i, p := range ports {
		list[i] = p.Name
	}
	return list
}

func destroy(values []onnxruntime.Value) {
	for _, value := range values {
		if value != nil {
			_ = value.Destroy() // Releasing a tensor cannot fail.
		}
	}
}
