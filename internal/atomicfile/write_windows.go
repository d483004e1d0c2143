package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// A rename is as near to atomic as Windows comes. renameio does not build there.
func write(path string, fill func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(fill(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
