package main

import (
	"cmp"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels"
)

// version is set by `make dist`. Other builds have the one that Go records.
var version string

func printVersion(w io.Writer) error {
	set, err := kernels.Default()
	if err != nil {
		return err
	}
	recorded := "unknown"
	if build, ok := debug.ReadBuildInfo(); ok {
		recorded = build.Main.Version
	}
	fmt.Fprintf(w, "onnx-gwp %s (%s, %s/%s, %v kernels)\n", cmp.Or(version, recorded), runtime.Version(), runtime.GOOS, runtime.GOARCH, set)
	return nil
}
