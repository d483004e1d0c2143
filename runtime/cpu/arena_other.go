//go:build !linux

package cpu

func newArena(floats int) (arena []float32, release func(), err error) {
	return make([]float32, floats), func() {}, nil
}
