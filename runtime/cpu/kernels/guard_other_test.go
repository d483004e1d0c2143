//go:build !unix

package kernels

import "testing"

func guarded(_ testing.TB, floats int) []float32 { return make([]float32, floats) }
