//go:build !purego

package kernels

import "golang.org/x/sys/cpu"

func vectorSets() (sets []*Set) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		set := avx512()
		set.BF16 = cpu.X86.HasAVX512BF16 && cpu.X86.HasAVX512BW
		sets = append(sets, set)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, avx2())
	}
	return sets
}
