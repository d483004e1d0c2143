package onnxio

import (
	"errors"
	"os"
	"path/filepath"
)

// replaceFile writes the chunks to a new file and renames it to path, which is
// as near to atomic as Windows comes. renameio does not build there.
func replaceFile(path string, chunks ...[]byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	for _, chunk := range chunks {
		if _, err := file.Write(chunk); err != nil {
			return errors.Join(err, file.Close())
		}
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
