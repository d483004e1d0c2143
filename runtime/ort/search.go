package ort

import (
	"path/filepath"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/internal/locate"
)

// libraryNames match the library on Linux, macOS and Windows, and not the providers beside it.
var libraryNames = []string{"libonnxruntime.so*", "libonnxruntime.*dylib", "onnxruntime.dll"}

// installed returns the libraries in folders, which are glob patterns.
// They keep the order of the patterns, and the newest comes first within each.
func installed(folders []string) []string {
	var libraries []string
	for _, folder := range folders {
		var found []string
		for _, name := range libraryNames {
			// A pattern is malformed only if a variable holds a stray bracket; it then finds nothing.
			matches, _ := filepath.Glob(filepath.Join(folder, name))
			found = append(found, matches...)
		}
		slices.SortStableFunc(found, func(a, b string) int { return versionInName(b).compare(versionInName(a)) })
		libraries = append(libraries, found...)
	}
	return libraries
}

func searchFolders() []string { return locate.Folders("onnxruntime/capi") }
