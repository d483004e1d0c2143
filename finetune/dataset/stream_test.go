package dataset

import (
	"runtime"
	"slices"
	"testing"
)

// drawBatches returns the pixels and indices of a stream's next batches, up to the first error.
func drawBatches(stream *Stream, batches, size int) (pixels []float32, indices []int, err error) {
	dst := make([]float32, size)
	for range batches {
		drawn, err := stream.Next(dst)
		if err != nil {
			return pixels, indices, err
		}
		pixels, indices = append(pixels, dst...), append(indices, drawn...)
	}
	return pixels, indices, nil
}

func TestStreamReshufflesASetSmallerThanABatch(t *testing.T) {
	stream := NewStream(numbered(t, 6), rawFormat(1, 1, 1), Photo, 8, 1)
	defer stream.Close()
	pixels, indices, err := drawBatches(stream, 3, 8)
	if err != nil {
		t.Fatal(err)
	}
	for i, index := range indices {
		checkEqual(t, pixels[i], float32(index))
	}
	for pass := range slices.Chunk(indices, 6) {
		checkEqual(t, slices.Sorted(slices.Values(pass)), []int{0, 1, 2, 3, 4, 5})
	}
	if slices.Equal(indices[:6], indices[6:12]) {
		t.Error("the second pass repeats the first")
	}
}

func TestStreamDependsOnTheSeedAlone(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	set, format := numbered(t, 2, 0), rawFormat(12, 12, 3)
	set = set.with(append(set.items, Generated(3, 1).items...))
	run := func(cores int, seed uint64) []float32 {
		runtime.GOMAXPROCS(cores)
		stream := NewStream(set, format, Photo, 4, seed)
		defer stream.Close()
		pixels, _, err := drawBatches(stream, 3, 4*format.Size())
		if err != nil {
			t.Fatal(err)
		}
		return pixels
	}
	first := run(1, 7)
	if !slices.Equal(first, run(5, 7)) {
		t.Error("the number of cores changed the batches")
	}
	if slices.Equal(first, run(1, 8)) {
		t.Error("the seed did not change the batches")
	}
}

func TestStreamReplacesAFewDamagedImages(t *testing.T) {
	stream := NewStream(numbered(t, 20, 13), rawFormat(1, 1, 1), None, 5, 1)
	defer stream.Close()
	pixels, indices, err := drawBatches(stream, 12, 5)
	if err != nil {
		t.Fatal(err)
	}
	for i, index := range indices {
		checkEqual(t, pixels[i], float32(index))
	}
	if len(stream.Damaged()) != 1 {
		t.Fatalf("got damaged images %v, want one", stream.Damaged())
	}
	checkError(t, stream.Damaged()[0], "013/image.png")
}

func TestStreamExplainsFailure(t *testing.T) {
	format, good := rawFormat(1, 1, 1), numbered(t, 2)
	closed := NewStream(good, format, None, 4, 1)
	closed.Close()
	for want, stream := range map[string]*Stream{
		"too many images are damaged (5":          NewStream(numbered(t, 20, 1, 2, 3, 4, 5), format, None, 4, 1),
		"too many images are damaged (1":          NewStream(numbered(t, 1, 0), format, None, 4, 1),
		"no images":                               NewStream(good.Slice(0, 0), format, None, 4, 1),
		`unknown augmentation "heavy"`:            NewStream(good, format, "heavy", 4, 1),
		"1 or 3 channels, not 2":                  NewStream(good, rawFormat(1, 1, 2), None, 4, 1),
		"at least one image":                      NewStream(good, format, None, 0, 1),
		"takes 5 values, but there is room for 4": NewStream(good, format, None, 5, 1),
		"closed": closed,
	} {
		_, _, err := drawBatches(stream, 5, 4)
		checkError(t, err, want)
		stream.Close()
	}
}
