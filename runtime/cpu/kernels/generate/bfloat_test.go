package main

import (
	"fmt"
	"testing"
)

// The bytes are those of the GNU assembler.
func TestEncoding(t *testing.T) {
	for want, got := range map[string][]byte{
		"62 f2 76 48 52 c2": evex("VDPBF16PS", 0, 1, 2),
		"62 f2 77 48 72 c2": evex("VCVTNE2PS2BF16", 0, 1, 2),
		"62 82 16 40 52 fa": evex("VDPBF16PS", 23, 29, 26),
		"62 52 7e 40 52 cf": evex("VDPBF16PS", 9, 16, 15),
	} {
		if fmt.Sprintf("% x", got) != want {
			t.Errorf("got % x, want %s", got, want)
		}
	}
}
