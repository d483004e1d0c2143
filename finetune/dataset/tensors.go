package dataset

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"codeberg.org/sbinet/npyio/npz"
)

// MaxTensorElements is the size of the largest array that is read from a NumPy file.
const MaxTensorElements = 1 << 30

// Tensors are examples that are ready for a model: one array for each of its
// inputs, with the examples along the first axis.
type Tensors []Tensor

// A Tensor is an array in row-major order.
type Tensor struct {
	Shape []int
	Data  []float32
}

// Len returns the number of examples.
func (t Tensors) Len() int { return t[0].Shape[0] }

// Slice returns the examples from one index up to another, without copying them.
func (t Tensors) Slice(from, to int) Tensors {
	part := make(Tensors, len(t))
	for i, x := range t {
		size := len(x.Data) / t.Len()
		part[i] = Tensor{append([]int{to - from}, x.Shape[1:]...), x.Data[from*size : to*size]}
	}
	return part
}

// Pick returns a copy of the examples at some indices.
func (t Tensors) Pick(indices []int) Tensors {
	picked := make(Tensors, len(t))
	for i, x := range t {
		picked[i].Shape = append([]int{len(indices)}, x.Shape[1:]...)
		for _, index := range indices {
			picked[i].Data = append(picked[i].Data, t.Slice(index, index+1)[i].Data...)
		}
	}
	return picked
}

// IsTensorFile reports whether a path names a NumPy file.
func IsTensorFile(path string) bool {
	return slices.Contains([]string{".npy", ".npz"}, strings.ToLower(filepath.Ext(path)))
}

// ReadTensors reads an array for each input name from an .npz file. For a single
// input, an .npy file or the only array of an .npz file serves too.
func ReadTensors(path string, names []string) (t Tensors, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	keys, open := []string{path}, func(path string) (io.ReadCloser, error) { return os.Open(path) }
	if strings.EqualFold(filepath.Ext(path), ".npz") {
		archive, err := npz.Open(path)
		if err != nil {
			return nil, err
		}
		defer archive.Close()
		keys, open = archive.Keys(), archive.Open
	}
	for _, name := range names {
		key := name + ".npy"
		if len(names) == 1 && len(keys) == 1 {
			key = keys[0]
		} else if !slices.Contains(keys, key) {
			return nil, fmt.Errorf("there is no array for the input %q: save one for each with numpy.savez, under its name", name)
		}
		file, err := open(key)
		if err != nil {
			return nil, err
		}
		x, err := readArray(file)
		file.Close()
		if err != nil {
			return nil, fmt.Errorf("the array for %q: %w", name, err)
		}
		if t = append(t, x); x.Shape[0] != t.Len() {
			return nil, fmt.Errorf("%q has %d examples, but %q has %d", name, x.Shape[0], names[0], t.Len())
		}
	}
	return t, nil
}

func readArray(file io.Reader) (Tensor, error) {
	r, err := npy.NewReader(file)
	if err != nil {
		return Tensor{}, err
	}
	header, size := r.Header.Descr, 1.0
	for _, length := range header.Shape {
		size *= float64(max(0, length))
	}
	element := npy.TypeFrom(header.Type)
	switch {
	case len(header.Shape) == 0 || size == 0:
		return Tensor{}, errors.New("it has no examples")
	case size > MaxTensorElements:
		return Tensor{}, fmt.Errorf("it has %.0f elements, and the limit is %d", size, MaxTensorElements)
	case header.Fortran:
		return Tensor{}, errors.New("it is in Fortran order: save numpy.ascontiguousarray of it")
	case element == nil || element.Kind() != reflect.Bool && !element.ConvertibleTo(reflect.TypeFor[float32]()):
		return Tensor{}, fmt.Errorf("its elements are %s: save them as float32 or int64", header.Type)
	}
	values := reflect.New(reflect.SliceOf(element))
	if err := r.Read(values.Interface()); err != nil {
		return Tensor{}, err
	}
	x := Tensor{header.Shape, make([]float32, int(size))}
	for i := range x.Data {
		switch v := values.Elem().Index(i); {
		case v.CanFloat():
			x.Data[i] = float32(v.Float())
		case v.CanInt():
			x.Data[i] = float32(v.Int())
		case v.CanUint():
			x.Data[i] = float32(v.Uint())
		case v.Bool():
			x.Data[i] = 1
		}
		if !(math.Abs(float64(x.Data[i])) <= math.MaxFloat32) {
			return Tensor{}, fmt.Errorf("element %d is %v", i, x.Data[i])
		}
	}
	return x, nil
}
