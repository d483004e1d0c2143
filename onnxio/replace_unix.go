//go:build !windows

package onnxio

import (
	"path/filepath"

	"github.com/google/renameio/v2"
)

// replaceFile writes the chunks to path, wholly or not at all.
func replaceFile(path string, chunks ...[]byte) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // It only tidies up after another error.
	for _, chunk := range chunks {
		if _, err := file.Write(chunk); err != nil {
			return err
		}
	}
	return file.CloseAtomicallyReplace()
}
