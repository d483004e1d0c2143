//go:build !cgo

package ort

import "errors"

var errUnsupported = errors.New("this build has no onnxruntime support: build it with CGO_ENABLED=1")

func initialise(string) (*Library, error) { return nil, errUnsupported }

func (Provider) check() error { return errUnsupported }

// A Session is a model that is ready to run. Without cgo there can be none.
type Session struct{}

// Open fails, because onnxruntime needs cgo.
func (*Library) Open(string, int) (*Session, error) { return nil, errUnsupported }

// Run fails, because onnxruntime needs cgo.
func (*Session) Run(...Tensor) ([]Tensor, error) { return nil, errUnsupported }

// Close has nothing to release.
func (*Session) Close() error { return nil }
