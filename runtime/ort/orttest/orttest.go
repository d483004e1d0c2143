// Package orttest gives tests the onnxruntime library.
package orttest

import (
	"errors"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
)

// Library returns onnxruntime, or skips the test if none is installed. If $ONNXRUNTIME_LIB
// names one, as it does under `make test`, then a library that does not load fails the test.
func Library(t testing.TB) *ort.Library {
	t.Helper()
	library, err := ort.Load("")
	if errors.Is(err, ort.ErrNotFound) {
		t.Skipf("run `make test`, which fetches what this test needs: %v", err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return library
}
