package checkpoint

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Arrays are named like the files of a folder, with slashes.
type Arrays map[string][]float32

// Put adds other arrays in a folder, without copying them.
func (a Arrays) Put(folder string, others Arrays) {
	for name, array := range others {
		a[folder+"/"+name] = array
	}
}

// In undoes [Arrays.Put].
func (a Arrays) In(folder string) Arrays {
	found := Arrays{}
	for path, array := range a {
		if name, ok := strings.CutPrefix(path, folder+"/"); ok {
			found[name] = array
		}
	}
	return found
}

// Clone copies the values too.
func (a Arrays) Clone() Arrays {
	twin := Arrays{}
	for name, array := range a {
		twin[name] = slices.Clone(array)
	}
	return twin
}

// Fill overwrites each array with its namesake.
func (a Arrays) Fill(from Arrays) error {
	for _, name := range slices.Sorted(maps.Keys(a)) {
		if len(from[name]) != len(a[name]) {
			return fmt.Errorf("it has %d values for %q, and this run needs %d", len(from[name]), name, len(a[name]))
		}
		copy(a[name], from[name])
	}
	return nil
}
