//go:build cgo

package ort

import (
	"errors"
	"fmt"
	"strings"

	onnxruntime "github.com/yalue/onnxruntime_go"
)

// errUnsupported is set only in builds without cgo.
var errUnsupported error

// initialise opens the shared library and starts its environment.
func initialise(file string) (*Library, error) {
	onnxruntime.SetSharedLibraryPath(file)
	// Every failure also comes back as an error, so the library's own log would only repeat it.
	if err := onnxruntime.InitializeEnvironment(onnxruntime.WithLogLevelFatal()); err != nil {
		return nil, fmt.Errorf("does not load as onnxruntime %s or later: %w", oldestVersion, cause(err))
	}
	if err := onnxruntime.DisableTelemetry(); err != nil {
		return nil, cause(err)
	}
	return &Library{path: file, version: onnxruntime.GetVersion(), provider: CPU}, nil
}

// cause strips the bindings' wrapping from an error, and puts the library's message on one line.
func cause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return errors.New(strings.Join(strings.Fields(err.Error()), " "))
}
