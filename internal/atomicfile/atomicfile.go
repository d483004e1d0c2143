// Package atomicfile replaces files wholly or not at all.
package atomicfile

import "io"

// Write replaces path by what fill writes. Until that is complete and on disk, it
// lies in a draft beside path, named by a dot, path's own name and some digits.
func Write(path string, fill func(io.Writer) error) error { return write(path, fill) }

// WriteChunks is [Write] for contents that are already in memory.
func WriteChunks(path string, chunks ...[]byte) error {
	return Write(path, func(w io.Writer) error {
		for _, chunk := range chunks {
			if _, err := w.Write(chunk); err != nil {
				return err
			}
		}
		return nil
	})
}
