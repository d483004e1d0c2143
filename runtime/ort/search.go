package ort

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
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

// searchFolders returns glob patterns for the folders that may hold the library: those of the
// active environment first, then the user's, then the system's.
func searchFolders() []string {
	home, _ := os.UserHomeDir()
	prefixes := []string{
		os.Getenv("VIRTUAL_ENV"),
		os.Getenv("CONDA_PREFIX"),
		cmp.Or(os.Getenv("PYTHONUSERBASE"), under(home, ".local")),
		under(home, "Library/Python/3*"),
		under(os.Getenv("APPDATA"), "Python/Python3*"),
		under(os.Getenv("LOCALAPPDATA"), "Programs/Python/Python3*"),
		under(cmp.Or(os.Getenv("PYENV_ROOT"), under(home, ".pyenv")), "versions/*"),
		"/usr/local",
		"/opt/homebrew",
		"/Library/Frameworks/Python.framework/Versions/3*",
		"/usr",
	}
	layouts := []string{
		"lib*/python*/*-packages/onnxruntime/capi",
		"Lib/site-packages/onnxruntime/capi",
		"site-packages/onnxruntime/capi",
		"lib",
		"lib64",
		"lib/*-linux-gnu",
		"Library/bin",
	}

	var folders []string
	for _, prefix := range prefixes {
		for _, layout := range layouts {
			folders = append(folders, under(prefix, layout))
		}
	}
	folders = append(folders, filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))...)

	// A relative folder would load code from wherever the program happens to be run.
	return slices.DeleteFunc(folders, func(folder string) bool { return !filepath.IsAbs(folder) })
}

// under joins two paths, unless the first is unknown.
func under(parent, child string) string {
	if parent == "" {
		return ""
	}
	return filepath.Join(parent, child)
}
