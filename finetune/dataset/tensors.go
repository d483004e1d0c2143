package dataset

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
	"codeberg.org/sbinet/npyio/npz"
)

const maxExampleElements = 1 << 30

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

// ReadTensors is [SampleTensors] for callers that need every example.
func ReadTensors(path string, names []string) (Tensors, error) {
	if err := CheckTensorFile(path); err != nil {
		return nil, err
	}
	return drawTensors(path, names, 0, func(total, size int) (int, error) {
		if total > maxExampleElements/size {
			return 0, fmt.Errorf("it has over %d elements, the most that are read whole", maxExampleElements)
		}
		return total, nil
	})
}

// SampleTensors draws examples at random from an .npz file with an array for each
// input name. For a single input, an .npy file or the only array of an .npz file
// serves too. It holds only what it draws: up to count examples, and beyond the
// first, up to so many floats.
func SampleTensors(path string, names []string, count, floats int, seed uint64) (Tensors, error) {
	return drawTensors(path, names, seed, func(total, size int) (int, error) { return max(1, min(total, count, floats/size)), nil })
}

// drawTensors asks howMany once the headers have told the number and size of the examples.
func drawTensors(path string, names []string, seed uint64, howMany func(total, size int) (int, error)) (t Tensors, err error) {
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
	arrays, size := make([]*array, len(names)), 0
	for i, name := range names {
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
		defer file.Close()
		if arrays[i], err = openArray(file); err != nil {
			return nil, fmt.Errorf("the array for %q: %w", name, err)
		}
		if size += arrays[i].size; arrays[i].shape[0] != arrays[0].shape[0] {
			return nil, fmt.Errorf("%q has %d examples, but %q has %d", name, arrays[i].shape[0], names[0], arrays[0].shape[0])
		}
	}
	total := arrays[0].shape[0]
	count, err := howMany(total, size)
	if err != nil {
		return nil, err
	}
	places := drawPlaces(total, count, newRandom(seed, sampling, 0))
	for i, a := range arrays {
		x, err := a.read(places)
		if err != nil {
			return nil, fmt.Errorf("the array for %q: %w", names[i], err)
		}
		t = append(t, x)
	}
	return t, nil
}

// drawPlaces maps count of the indices below total to their places in a random
// order. It is Floyd's algorithm, which needs no memory for the other indices.
func drawPlaces(total, count int, random *rand.Rand) map[int]int {
	places := map[int]int{}
	for i, place := range random.Perm(count) {
		last := total - count + i
		index := random.IntN(last + 1)
		if _, taken := places[index]; taken {
			index = last
		}
		places[index] = place
	}
	return places
}

// An array is a NumPy file that has been read up to its first example.
type array struct {
	file    io.Reader
	shape   []int
	size    int // of an example
	element reflect.Type
	order   binary.ByteOrder
}

func openArray(file io.Reader) (*array, error) {
	r, err := npy.NewReader(file)
	if err != nil {
		return nil, err
	}
	header, size := r.Header.Descr, 1.0
	if len(header.Shape) == 0 || slices.Min(header.Shape) <= 0 {
		return nil, errors.New("it has no examples")
	}
	for _, length := range header.Shape[1:] {
		size *= float64(length)
	}
	element := npy.TypeFrom(header.Type)
	switch {
	case size > maxExampleElements:
		return nil, fmt.Errorf("an example has %.0f elements, and the limit is %d", size, maxExampleElements)
	case header.Fortran:
		return nil, errors.New("it is in Fortran order: save numpy.ascontiguousarray of it")
	case element == nil || element.Kind() != reflect.Bool && !element.ConvertibleTo(reflect.TypeFor[float32]()):
		return nil, fmt.Errorf("its elements are %s: save them as float32 or int64", header.Type)
	}
	a := &array{file, header.Shape, int(size), element, binary.LittleEndian}
	if strings.Contains(header.Type, ">") {
		a.order = binary.BigEndian
	}
	return a, nil
}

// read puts the examples at some indices in their places, and passes over the rest.
func (a *array) read(places map[int]int) (Tensor, error) {
	x := Tensor{append([]int{len(places)}, a.shape[1:]...), make([]float32, len(places)*a.size)}
	values, next := reflect.MakeSlice(reflect.SliceOf(a.element), a.size, a.size), 0
	for _, index := range slices.Sorted(maps.Keys(places)) {
		_, err := io.CopyN(io.Discard, a.file, int64(index-next)*int64(a.size)*int64(a.element.Size()))
		if err = cmp.Or(err, binary.Read(a.file, a.order, values.Interface())); err != nil {
			return Tensor{}, fmt.Errorf("cannot read example %d of %d: %w", index, a.shape[0], err)
		}
		example := x.Data[places[index]*a.size:][:a.size]
		for i := range example {
			if example[i] = asFloat(values.Index(i)); !(math.Abs(float64(example[i])) <= math.MaxFloat32) {
				return Tensor{}, fmt.Errorf("element %d of example %d is %v", i, index, example[i])
			}
		}
		next = index + 1
	}
	return x, nil
}

func asFloat(v reflect.Value) float32 {
	switch {
	case v.CanFloat():
		return float32(v.Float())
	case v.CanInt():
		return float32(v.Int())
	case v.CanUint():
		return float32(v.Uint())
	case v.Bool():
		return 1
	}
	return 0
}
