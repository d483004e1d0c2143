// Package testenv finds what some tests need from outside the repository: research data, Python
// and exported models. Where one is absent, the test that asked for it is skipped with the reason.
package testenv

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// SharedData returns a path under ../shared/data, beside the repository. That folder holds
// research data and models which may not be redistributed.
func SharedData(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(root(), "..", "shared", "data", filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("needs research data that is not part of the repository: %v", err)
	}
	return path
}

// Python returns an interpreter that has the packages of bench/requirements.txt, PyTorch among them.
func Python(t testing.TB) string {
	t.Helper()
	return variable(t, "ONNX_GWP_PYTHON", "needs PyTorch: run `make test-full`")
}

// ONNXPython returns an interpreter that has onnx, onnxruntime and numpy, but perhaps no PyTorch.
func ONNXPython(t testing.TB) string {
	t.Helper()
	return variable(t, "ONNX_GWP_ONNX_PYTHON", "needs Python with onnx: run `make test`")
}

// Exported returns the file that bench/export.py writes for a model name and flags.
// The export runs once, and is kept in .cache/models.
func Exported(t testing.TB, name string, flags ...string) string {
	t.Helper()
	python := Python(t)
	key := strings.ReplaceAll(name+strings.Join(flags, ""), "/", "-")
	dir := filepath.Join(root(), ".cache", "models", key)

	// The script moves a model into place whole, so test processes may race to export it.
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".onnx" {
			return filepath.Join(dir, entry.Name())
		}
	}

	var stderr bytes.Buffer
	arguments := append([]string{filepath.Join(root(), "bench", "export.py"), dir, name}, flags...)
	export := exec.CommandContext(t.Context(), python, arguments...)
	export.Stderr = &stderr
	path, err := export.Output()
	if err != nil {
		t.Fatalf("exporting %s: %v\n%s", name, err, &stderr)
	}
	return strings.TrimSpace(string(path))
}

// Zoo returns the folder that onnxio/testdata/zoo.py fills. Each export runs once, and is kept.
func Zoo(t testing.TB) string {
	t.Helper()
	script, dir := filepath.Join(root(), "onnxio", "testdata", "zoo.py"), filepath.Join(root(), ".cache", "zoo")
	if report, err := exec.CommandContext(t.Context(), Python(t), script, dir).CombinedOutput(); err != nil {
		t.Fatalf("exporting the zoo: %v\n%s", err, report)
	}
	return dir
}

func variable(t testing.TB, name, advice string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Skipf("%s, or set %s", advice, name)
	}
	return value
}

// root returns the repository's top folder.
func root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}
