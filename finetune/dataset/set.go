// Package dataset finds images and their labels, and turns them into batches for a model.
//
// A [Set] lists images without decoding them. [NewStream] draws augmented batches from it for
// training, and [Set.Batches] makes one pass for evaluation. docs/data.md gives the accepted forms.
package dataset

import (
	"errors"
	"fmt"
	"image"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// A Set is an ordered list of images, with a label for every one or for none. It never changes.
type Set struct {
	origin  string
	classes []string
	items   []item

	// noLabels says why the set has no labels, and is nil if it has them.
	noLabels error
}

type item struct {
	picture picture
	label   int
}

// A picture is an image that has yet to be decoded or drawn.
type picture interface {
	// render returns opaque pixels. Where that saves time, it may shrink them as far as minSide.
	render(minSide int) (*image.RGBA, error)
}

// fullSize is the minSide that lets no image shrink.
const fullSize = math.MaxInt

// An entry is a file and the name of its class, if it has one.
type entry struct {
	file  file
	class string
}

// Open lists the images in a folder, or those that a list file names.
func Open(path string) (*Set, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	if info.IsDir() {
		return OpenFS(hostFS{}, filepath.ToSlash(path))
	}
	return openList(path)
}

func labelledSet(origin string, entries []entry) *Set {
	labels := map[string]int{}
	for _, e := range entries {
		labels[e.class] = 0
	}
	set := &Set{origin: origin, classes: slices.Sorted(maps.Keys(labels))}
	for label, class := range set.classes {
		labels[class] = label
	}
	for _, e := range entries {
		set.items = append(set.items, item{e.file, labels[e.class]})
	}
	return set
}

func unlabelledSet(origin string, entries []entry, reason error) *Set {
	set := &Set{origin: origin, noLabels: reason}
	for _, e := range entries {
		set.items = append(set.items, item{picture: e.file})
	}
	return set
}

// Len returns the number of images.
func (s *Set) Len() int { return len(s.items) }

// String says where the images came from.
func (s *Set) String() string { return s.origin }

// Labelled reports whether the images have labels.
func (s *Set) Labelled() bool { return s.noLabels == nil }

// RequireLabels returns nil if the images have labels, and otherwise an error that says why not.
func (s *Set) RequireLabels() error {
	if s.Labelled() {
		return nil
	}
	return fmt.Errorf("%s: labels are needed, but %w", s, s.noLabels)
}

// Classes returns the names of the classes, sorted as torchvision sorts them: "10" precedes "2".
func (s *Set) Classes() []string { return slices.Clone(s.classes) }

// Labels returns each image's index in [Set.Classes], or nil if there are no labels.
func (s *Set) Labels() []int {
	if !s.Labelled() {
		return nil
	}
	labels := make([]int, len(s.items))
	for i, it := range s.items {
		labels[i] = it.label
	}
	return labels
}

// Slice returns the images from one index up to another. It keeps every class.
func (s *Set) Slice(from, to int) *Set { return s.with(s.items[from:to]) }

// Sample returns n images, or all if there are fewer, in random order. It keeps every class.
func (s *Set) Sample(n int, seed uint64) *Set {
	items := make([]item, min(n, s.Len()))
	for i, index := range newRandom(seed, sampling, 0).Perm(s.Len())[:len(items)] {
		items[i] = s.items[index]
	}
	return s.with(items)
}

func (s *Set) with(items []item) *Set {
	subset := *s
	subset.items = items
	return &subset
}

// fileError puts the file's name before the cause, without the name of the failed system call.
func fileError(name string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}
