// Package ort runs ONNX models in onnxruntime, the independent judge of every file we write.
//
// The shared library is found and loaded at run time, so the program starts without it.
// Loading needs cgo: in a build that lacks it, [Load] says so and nothing else is reachable.
package ort

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// LibraryVariable is the environment variable that names the shared library.
const LibraryVariable = "ONNXRUNTIME_LIB"

// ErrNotFound reports that no library was named and no usable one was found.
var ErrNotFound = errors.New("onnxruntime was not found")

// A Tensor is an input or output of a model, in row-major order.
// Its values are converted to and from the element type that the model declares.
type Tensor struct {
	Shape []int
	Data  []float32
}

// A Library is the onnxruntime shared library, loaded for the life of the process.
type Library struct {
	path     string
	version  string
	provider Provider
}

// Path returns the file that the library was loaded from.
func (l *Library) Path() string { return l.path }

// Version returns the library's version, such as "1.24.2".
func (l *Library) Version() string { return l.version }

// The bindings keep their state in globals, so a process holds one library at most.
var (
	loading sync.Mutex
	loaded  *Library
)

// Load loads the library at path, or else the one that $ONNXRUNTIME_LIB names, or else the first
// usable one in the places where pip, conda and the system install it.
// Only that search fails with [ErrNotFound]: a library that was asked for by name has to work.
func Load(path string) (*Library, error) {
	loading.Lock()
	defer loading.Unlock()

	if path = cmp.Or(path, os.Getenv(LibraryVariable)); path != "" {
		return loadFile(path)
	}
	if loaded != nil {
		return loaded, nil
	}
	return loadFirst(installed(searchFolders()))
}

func loadFirst(candidates []string) (*Library, error) {
	if errUnsupported != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotFound, errUnsupported)
	}
	var firstFailure error
	for _, path := range candidates {
		library, err := loadFile(path)
		if err == nil {
			return library, nil
		}
		firstFailure = cmp.Or(firstFailure, err)
	}
	if firstFailure != nil {
		return nil, fmt.Errorf("%w in a usable state: %w", ErrNotFound, firstFailure)
	}
	return nil, fmt.Errorf("%w: run `pip install onnxruntime`, or name its library with --ort-lib or %s",
		ErrNotFound, LibraryVariable)
}

func loadFile(path string) (*Library, error) {
	file, err := resolve(path)
	if err == nil && loaded == nil {
		loaded, err = initialise(file)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("onnxruntime library %s: %w", path, err)
	case loaded.path != file:
		return nil, fmt.Errorf("onnxruntime library %s: %s is already loaded", path, loaded.path)
	}
	return loaded, nil
}

// resolve returns the real file behind path, if its name gives no reason to refuse it.
// An old library is best refused unopened, because it prints its own complaint when loaded.
func resolve(path string) (string, error) {
	file, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", cmp.Or(errors.Unwrap(err), err)
	}
	if found := versionInName(file); found != nil && found.compare(oldestVersion) < 0 {
		return "", fmt.Errorf("version %s is too old: %s or later is needed", found, oldestVersion)
	}
	return filepath.Abs(file)
}
