package onnxio

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// inSideFile is the [onnxpb.Tensor.Location] of external data.
const inSideFile = 1

// loadExternal brings a tensor's elements in from its side file.
func (m *Model) loadExternal(t *onnxpb.Tensor) error {
	location := filepath.FromSlash(entry(t.External, "location").GetValue())
	if m.files == nil {
		return fmt.Errorf("its data is in the side file %q, so the model must be read from its folder", location)
	}
	if !filepath.IsLocal(location) {
		return fmt.Errorf("its side file %q is outside the model's folder", location)
	}
	folder := filepath.Dir(m.files[0])
	path := filepath.Join(folder, location)
	raw, err := readExtent(folder, location, t)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("its side file %q is missing; keep it in the same folder as the model", path)
	}
	if err != nil {
		return fmt.Errorf("its side file %q %w", path, err)
	}
	t.Raw, t.External, t.Location = raw, nil, nil
	if !slices.Contains(m.files, path) {
		m.files = append(m.files, path)
	}
	return nil
}

// readExtent words its errors to follow the side file's name.
func readExtent(folder, location string, t *onnxpb.Tensor) ([]byte, error) {
	offset, badOffset := strconv.ParseUint(cmp.Or(entry(t.External, "offset").GetValue(), "0"), 10, 62)
	length, badLength := strconv.ParseUint(cmp.Or(entry(t.External, "length").GetValue(), "0"), 10, 62)
	if badOffset != nil || badLength != nil {
		return nil, errors.New("is given an offset or length that is not a count of bytes")
	}
	length = cmp.Or(length, uint64(t.Bytes()))
	if t.Type().IsNumber() && length != uint64(t.Bytes()) {
		return nil, fmt.Errorf("is said to hold %d bytes of it, but its dimensions %v need %d", length, t.Dims, t.Bytes())
	}

	file, size, err := openWithin(folder, location)
	if err != nil {
		return nil, fmt.Errorf("cannot be read from the model's folder: %w", withoutPath(err))
	}
	defer file.Close()
	start := make([]byte, len(lfsPointer))
	if _, err := file.ReadAt(start, 0); err == nil && string(start) == lfsPointer {
		return nil, errors.New("is a Git LFS pointer; fetch the data with `git lfs pull`")
	}
	if offset+length > uint64(size) {
		return nil, fmt.Errorf("is cut short: it has %d bytes, and needs at least %d", size, offset+length)
	}
	if !t.Type().IsNumber() {
		length = cmp.Or(length, uint64(size)-offset)
	}
	raw := make([]byte, length)
	if _, err := file.ReadAt(raw, int64(offset)); err != nil {
		return nil, fmt.Errorf("cannot be read: %w", withoutPath(err))
	}
	return raw, nil
}

// openWithin opens a plain file, and follows no link out of the folder.
func openWithin(folder, name string) (file *os.File, size int64, err error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, 0, err
	}
	defer root.Close()
	info, err := root.Stat(name)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, errors.New("not a plain file")
	}
	file, err = root.Open(name)
	return file, info.Size(), err
}
