//go:build unix

package gwp

import (
	"runtime"
	"syscall"
)

func peakMemory() int64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // cannot fail for these arguments
	if runtime.GOOS == "darwin" {
		return int64(usage.Maxrss) //nolint:unconvert // The field's type differs by platform.
	}
	return int64(usage.Maxrss) << 10 //nolint:unconvert // Likewise.
}
