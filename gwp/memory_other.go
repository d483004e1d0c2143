//go:build !unix

package gwp

func peakMemory() int64 { return 0 }
