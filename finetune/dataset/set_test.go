package dataset

import (
	"fmt"
	"slices"
	"testing"
)

// numbered returns flat images whose levels count from 0, in order, each in a class of that name.
// Those at the damaged indices are cut short.
func numbered(t *testing.T, count int, damaged ...int) *Set {
	t.Helper()
	files := map[string]string{}
	for level := range count {
		content := greyPNG(level)
		if slices.Contains(damaged, level) {
			content = content[:40]
		}
		files[fmt.Sprintf("%03d/image.png", level)] = content
	}
	return mustOpen(t, writeFiles(t, files))
}

func levels(t *testing.T, set *Set) []int {
	t.Helper()
	var found []int
	for _, level := range evaluate(t, set, rawFormat(1, 1, 1)) {
		found = append(found, int(level))
	}
	return found
}

func TestSubsetsKeepImagesWithTheirLabels(t *testing.T) {
	set := numbered(t, 20)
	checkEqual(t, levels(t, set.Slice(3, 6)), []int{3, 4, 5})
	checkEqual(t, set.Slice(3, 6).Labels(), []int{3, 4, 5})

	sample := set.Sample(8, 1)
	checkEqual(t, sample.Len(), 8)
	checkEqual(t, sample.Classes(), set.Classes())
	checkEqual(t, sample.Labels(), levels(t, sample))
	checkEqual(t, set.Sample(8, 1).Labels(), sample.Labels())
	if slices.Equal(set.Sample(8, 2).Labels(), sample.Labels()) {
		t.Error("two seeds gave the same sample")
	}
	checkEqual(t, slices.Sorted(slices.Values(set.Sample(99, 1).Labels())), set.Labels())
}

func TestUnlabelledOrderIgnoresNames(t *testing.T) {
	var orders [2][]int
	for i, name := range []func(level int) string{
		func(level int) string { return fmt.Sprintf("%d/%d.png", level%3, level) },
		func(level int) string { return fmt.Sprintf("class %d/%d.png", level%5, 99-level) },
	} {
		files := map[string]string{}
		for level := range 30 {
			files[name(level)] = greyPNG(level)
		}
		set, err := mustOpen(t, writeFiles(t, files)).Unlabelled()
		if err != nil {
			t.Fatal(err)
		}
		if set.Labelled() || set.Labels() != nil || set.Classes() != nil || len(classOfLevel(t, set)) != 30 {
			t.Errorf("got %d images with labels %v of %v", set.Len(), set.Labels(), set.Classes())
		}
		orders[i] = levels(t, set)
	}
	checkEqual(t, orders[0], orders[1])
}

func TestBatchesPadTheLast(t *testing.T) {
	var got []Batch
	for batch, err := range numbered(t, 8).Batches(rawFormat(1, 1, 1), 3) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, Batch{batch.Start, batch.Count, slices.Clone(batch.Pixels)})
	}
	checkEqual(t, got, []Batch{{0, 3, []float32{0, 1, 2}}, {3, 3, []float32{3, 4, 5}}, {6, 2, []float32{6, 7, 0}}})
}

func TestBatchesNeverDropAnImage(t *testing.T) {
	var errs []error
	for _, err := range numbered(t, 8, 4).Batches(rawFormat(1, 1, 1), 3) {
		errs = append(errs, err)
	}
	if len(errs) != 2 || errs[0] != nil {
		t.Fatalf("got %v, want one batch and then an error", errs)
	}
	checkError(t, errs[1], "004/image.png: unreadable png image")
}
