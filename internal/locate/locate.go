// Package locate knows where shared libraries get installed.
package locate

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Folders returns glob patterns for the folders that may hold a library: those of the active
// environment first, then the user's, then the system's. inPackage is its folder in a Python package.
func Folders(inPackage string) []string {
	home, _ := os.UserHomeDir()
	python, _ := exec.LookPath("python3")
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
		under(python, "../.."),
	}
	layouts := []string{
		"lib*/python*/*-packages/" + inPackage,
		"Lib/site-packages/" + inPackage,
		"site-packages/" + inPackage,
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
