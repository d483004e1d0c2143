//go:build !purego

package kernels

import "golang.org/x/sys/cpu"

// AVX-512 comes second, and so is not the default, because its tests have yet
// to run on a processor that has it. They run wherever one is found.
func vectorSets() (sets []*Set) {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, avx2())
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		sets = append(sets, avx512())
	}
	return sets
}
