package onnxio

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/internal/atomicfile"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

const (
	// Smaller tensors stay in the model, where shape inference can read them.
	smallestExternal = 1024
	// Runtimes can map a tensor into memory only from the start of a page.
	sideFileAlignment = 4096
)

// writeSideFile moves the larger tensors to a file beside path. Two files cannot
// be replaced in one step, so it is named for its contents: an earlier model at
// path keeps its own side file until the new one takes its place.
func (m *Model) writeSideFile(path string, draft *edits) (string, error) {
	var chunks [][]byte
	location, offset, digest := new(string), 0, sha256.New()
	for _, t := range tensorsOf(m.file) {
		if t.Bytes() < smallestExternal {
			continue
		}
		raw := t.RawForm()
		padding := make([]byte, -offset&(sideFileAlignment-1))
		chunks, offset = append(chunks, padding, raw), offset+len(padding)
		set(draft, &t.Location, new(int32(inSideFile)))
		set(draft, &t.External, []*onnxpb.Entry{
			{Key: new("location"), Value: location},
			{Key: new("offset"), Value: new(strconv.Itoa(offset))},
			{Key: new("length"), Value: new(strconv.Itoa(len(raw)))},
		})
		clearElements(t, draft)
		offset += len(raw)
		digest.Write(raw)
	}
	side := fmt.Sprintf("%s.%x.data", path, digest.Sum(nil)[:8])
	*location = filepath.Base(side)
	if m.isInput(side) {
		return "", errors.New("its side file is part of the input model, which is never overwritten")
	}
	return side, atomicfile.WriteChunks(side, chunks...)
}

func clearElements(t *onnxpb.Tensor, draft *edits) {
	set(draft, &t.Raw, nil)
	set(draft, &t.Floats, nil)
	set(draft, &t.Doubles, nil)
	set(draft, &t.Int32S, nil)
	set(draft, &t.Int64S, nil)
	set(draft, &t.Uint64S, nil)
}

// sideFilesOf lists the side files that an earlier write gave the model at path.
// Any others may be those of a write that is still going on.
func sideFilesOf(path string) (files []string) {
	ours := regexp.MustCompile(`^\.[0-9a-f]{16}\.data$`)
	entries, _ := os.ReadDir(filepath.Dir(path)) // What cannot be read is left alone.
	for _, e := range entries {
		if suffix, ok := strings.CutPrefix(e.Name(), filepath.Base(path)); ok && ours.MatchString(suffix) {
			if model, _ := os.ReadFile(path); bytes.Contains(model, []byte(e.Name())) {
				files = append(files, path+suffix)
			}
		}
	}
	return files
}
