package ort

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func touch(t *testing.T, elem ...string) string {
	t.Helper()
	path := filepath.Join(elem...)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("no library"), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestANamedLibraryHasToWork(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{
		filepath.Join(dir, "absent.so"):              "no such file",
		touch(t, dir, "libonnxruntime.so.1.9.0"):     "version 1.9.0 is too old: 1.22 or later is needed",
		touch(t, dir, "libonnxruntime.1.21.1.dylib"): "version 1.21.1 is too old",
		touch(t, dir, "broken.so"):                   "broken.so",
	} {
		t.Setenv(LibraryVariable, "ignored when a path is given")
		_, byPath := Load(path)
		t.Setenv(LibraryVariable, path)
		_, byVariable := Load("")
		for _, err := range []error{byPath, byVariable} {
			if err == nil || errors.Is(err, ErrNotFound) || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v, want an error with %q", path, err, want)
			}
		}
	}
}

func TestAFruitlessSearchIsErrNotFound(t *testing.T) {
	for _, candidates := range [][]string{nil, {touch(t, t.TempDir(), "libonnxruntime.so.1.9.0")}} {
		if _, err := loadFirst(candidates); !errors.Is(err, ErrNotFound) {
			t.Errorf("among %q: got %v, want ErrNotFound", candidates, err)
		}
	}
}

func TestSearchPrefersTheActiveEnvironmentAndThenTheNewest(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("PYENV_ROOT", "")
	t.Setenv("PYTHONUSERBASE", "")
	t.Setenv("VIRTUAL_ENV", filepath.Join(home, "venv"))
	t.Setenv("CONDA_PREFIX", filepath.Join(home, "conda"))

	const wheel = "lib/python3.12/site-packages/onnxruntime/capi"
	touch(t, home, "venv", wheel, "libonnxruntime_providers_shared.so")
	want := []string{
		touch(t, home, "venv", wheel, "libonnxruntime.so.1.22.0"),
		touch(t, home, "conda/lib/libonnxruntime.so.1.24.2"),
		touch(t, home, ".local", wheel, "libonnxruntime.1.23.0.dylib"),
		touch(t, home, ".pyenv/versions/3.12.2", wheel, "libonnxruntime.so.1.24.2"),
		touch(t, home, ".pyenv/versions/3.12.1", wheel, "libonnxruntime.so.1.9.0"),
	}
	got := slices.DeleteFunc(installed(searchFolders()), func(path string) bool { return !strings.HasPrefix(path, home) })
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("libraries differ (-want +got):\n%s", diff)
	}
}
