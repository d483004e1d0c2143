package dataset

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
)

// Reading all of a huge set would take longer than a short run on it.
const digestedFiles = 20_000

// Digest tells a set of files from one that would train otherwise, wherever the two
// are kept. It covers the order, class and size of every file, and the contents
// of up to digestedFiles, evenly spaced. Checkpoints store it, so it must not change.
func (s *Set) Digest() []byte {
	digest, stride := sha256.New(), 1+(s.Len()-1)/digestedFiles
	fmt.Fprintf(digest, "%q", s.classes)
	for i, it := range s.items {
		// A file that cannot be read adds nothing. Whatever decodes it reports that.
		f := it.picture.(file)
		if info, err := fs.Stat(f.fsys, f.name); err == nil {
			fmt.Fprintln(digest, it.label, info.Size())
		}
		if i%stride == 0 {
			data, _ := fs.ReadFile(f.fsys, f.name)
			digest.Write(data)
		}
	}
	return digest.Sum(nil)
}
