package dataset

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io/fs"
	"slices"
)

// A fingerprint places a file by its content alone.
type fingerprint struct {
	file file
	size int64
	hash [sha256.Size]byte // set only where the size leaves a tie
}

// Unlabelled returns the same images without their labels. Folder order would still betray those,
// so the order depends only on the files' contents: no renaming or moving can change it.
func (s *Set) Unlabelled() (*Set, error) {
	prints := make([]fingerprint, s.Len())
	filesOfSize := map[int64]int{}
	for i, it := range s.items {
		f, ok := it.picture.(file)
		if !ok {
			return s, nil // Generated images have neither names nor labels.
		}
		info, err := fs.Stat(f.fsys, f.name)
		if err != nil {
			return nil, fileError(f.name, err)
		}
		prints[i] = fingerprint{file: f, size: info.Size()}
		filesOfSize[info.Size()]++
	}
	for i, p := range prints {
		if filesOfSize[p.size] > 1 {
			data, err := fs.ReadFile(p.file.fsys, p.file.name)
			if err != nil {
				return nil, fileError(p.file.name, err)
			}
			prints[i].hash = sha256.Sum256(data)
		}
	}
	slices.SortFunc(prints, func(a, b fingerprint) int {
		return cmp.Or(cmp.Compare(a.size, b.size), bytes.Compare(a.hash[:], b.hash[:]))
	})

	entries := make([]entry, len(prints))
	for i, p := range prints {
		entries[i].file = p.file
	}
	return unlabelledSet(s.origin, entries, errors.New("they were set aside")), nil
}
