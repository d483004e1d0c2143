package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/onnx-gwp/onnx-gwp/fixtures"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"onnx-gwp": main}) }

// TestScripts runs testdata/*.txtar, each in a folder with digits.onnx and the digits' images.
func TestScripts(t *testing.T) {
	library := os.Getenv(ort.LibraryVariable)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv(ort.LibraryVariable, library)
			return errors.Join(os.CopyFS(env.WorkDir, fixtures.Digits()), os.WriteFile(filepath.Join(env.WorkDir, "digits.onnx"), fixtures.Model, 0o644))
		},
		Condition: func(string) (bool, error) { return library != "", nil }, // [ort]
		Cmds:      map[string]func(*testscript.TestScript, bool, []string){"fails": fails},
	})
}

// fails takes an exit status, a pattern for the one line of the error, and onnx-gwp's arguments.
func fails(ts *testscript.TestScript, _ bool, args []string) {
	exit, ok := errors.AsType[*exec.ExitError](ts.Exec("onnx-gwp", args[2:]...))
	if !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", exit, args[0])
	}
	if message := ts.ReadFile("stderr"); ts.ReadFile("stdout") != "" || !isOneError(message, args[1]) {
		ts.Fatalf("want just one line that matches %q", args[1])
	}
}
