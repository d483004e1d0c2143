package dataset

import (
	"encoding/binary"
	"fmt"
	"math"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"codeberg.org/sbinet/npyio/npz"
	"gonum.org/v1/gonum/mat"
)

func TestSampledArraysStayPairedAndTheRestIsNotHeld(t *testing.T) {
	const total, width, drawn = 4000, 250, 20
	wide, numbers := mat.NewDense(total, width, nil), make([]int64, total)
	for i := range total {
		numbers[i] = int64(i)
		wide.Set(i, width-1, float64(i))
	}
	path := filepath.Join(t.TempDir(), "inputs.npz")
	if err := npz.Write(path, map[string]any{"wide.npy": wide, "numbers.npy": numbers}); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	sample, err := SampleTensors(path, []string{"wide", "numbers"}, 100, drawn*(width+1), 0)
	if err != nil {
		t.Fatal(err)
	}
	runtime.ReadMemStats(&after)
	checkWithin(t, "bytes allocated", float64(after.TotalAlloc-before.TotalAlloc), 0, total*width)
	checkEqual(t, sample[0].Shape, []int{drawn, width})
	indices := sample[1].Data
	for i, index := range indices {
		checkEqual(t, sample[0].Data[i*width+width-1], index)
	}
	if slices.IsSorted(indices) || slices.Max(indices)-slices.Min(indices) < total/2 {
		t.Errorf("drew %v", indices)
	}
}

func TestArrayFiles(t *testing.T) {
	sample := func(element, shape string, data any) (Tensors, error) {
		header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }\n", element, shape)
		file, _ := binary.Append(fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s", len(header), header), binary.BigEndian, data)
		return SampleTensors(filepath.Join(writeFiles(t, map[string]string{"x.npy": string(file)}), "x.npy"), []string{"x"}, 9, 9, 0)
	}
	for element, data := range map[string]any{">f4": []float32{1, 0, 1}, ">i2": []int16{1, 0, 1}, "|u1": []uint8{1, 0, 1}, "|b1": []bool{true, false, true}} {
		all, err := sample(element, "3,", data)
		if err != nil {
			t.Fatal(element, err)
		}
		checkEqual(t, slices.Sorted(slices.Values(all[0].Data)), []float32{0, 1, 1})
	}
	for _, c := range [][3]string{
		{">f4", "2,", "example 1 is +Inf"},
		{">f4", "1, 3", "cannot read example 0"},
		{">f4", "0, 2", "no examples"},
		{">f4", "1, 65536, 65536", "the limit"},
		{">f2", "4,", "save them as float32"},
	} {
		_, err := sample(c[0], c[1], []float32{1, float32(math.Inf(1))})
		checkError(t, err, c[2])
	}
}
