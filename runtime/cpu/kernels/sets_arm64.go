//go:build !purego

package kernels

// Every arm64 processor has NEON.
func vectorSets() []*Set { return []*Set{neon()} }
