// Package checkpoint stores the state of a training run in one file.
//
// The file is a zip archive, for the sake of its checksums. It holds header.json,
// and each array as NAME.f32 in little-endian order. Nothing in it depends on the
// engine or the machine. Every later release must read every format.
package checkpoint

import (
	"archive/zip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/internal/atomicfile"
)

const (
	format      = 1
	headerName  = "header.json"
	arraySuffix = ".f32"
	chunkFloats = 1 << 16 // converted at a time
)

// A Checkpoint is all that a run needs to continue, besides its inputs.
type Checkpoint struct {
	// Settings tell the run from others that would give other weights.
	Settings map[string]string
	Arrays   Arrays
}

type header struct {
	Format   int               `json:"format"`
	Settings map[string]string `json:"settings"`
}

// Write replaces the file at path, wholly or not at all.
func (c *Checkpoint) Write(path string) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		archive := zip.NewWriter(w)
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: headerName})
		if err != nil {
			return err
		}
		if err := json.NewEncoder(entry).Encode(header{format, c.Settings}); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(c.Arrays)) {
			if err := writeArray(archive, name, c.Arrays[name]); err != nil {
				return err
			}
		}
		return archive.Close()
	})
}

func writeArray(archive *zip.Writer, name string, array []float32) error {
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: name + arraySuffix})
	if err != nil {
		return err
	}
	for chunk := range slices.Chunk(array, chunkFloats) {
		if err := binary.Write(entry, binary.LittleEndian, chunk); err != nil {
			return err
		}
	}
	return nil
}

// Read loads a checkpoint. If there is none, the error is [fs.ErrNotExist].
func Read(path string) (*Checkpoint, error) {
	archive, err := zip.OpenReader(path)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, err
	} else if err != nil {
		return nil, damaged(path, err)
	}
	defer archive.Close()

	var h header
	text, err := fs.ReadFile(archive, headerName)
	if err == nil {
		err = json.Unmarshal(text, &h)
	}
	if h.Format > format {
		return nil, fmt.Errorf("%s has format %d, from a later onnx-gwp: upgrade to resume it", path, h.Format)
	} else if err != nil {
		return nil, damaged(path, err)
	}
	c := &Checkpoint{h.Settings, Arrays{}}
	for _, entry := range archive.File {
		if name, ok := strings.CutSuffix(entry.Name, arraySuffix); ok {
			if c.Arrays[name], err = readArray(entry); err != nil {
				return nil, damaged(path, err)
			}
		}
	}
	return c, nil
}

// readArray trusts no stated length, and reads to the end, where the checksum is tested.
func readArray(entry *zip.File) ([]float32, error) {
	r, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	array := make([]float32, len(data)/4)
	_, err = binary.Decode(data, binary.LittleEndian, array)
	return array, err
}

// The cause is not wrapped: a missing entry must not pass for a missing file.
func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%s): delete it to start afresh", path, cause.Error())
}
