package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/fixtures"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A folder is a temporary one with digits.onnx, in which the real command runs.
type folder struct {
	*testing.T
	dir string
}

func newFolder(t *testing.T) folder {
	f := folder{t, t.TempDir()}
	f.write("digits.onnx", fixtures.Model)
	return f
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) read(name string) []byte { return must(os.ReadFile(f.path(name))) }

func (f folder) write(name string, data []byte) {
	must(0, os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	must(0, os.WriteFile(f.path(name), data, 0o644))
}

// writeDigits saves the first images of a set. The pattern of their names gets the digit and the number.
func (f folder) writeDigits(set string, count int, pattern string) {
	for i := range count {
		f.write(fmt.Sprintf(pattern, i%10, i), digit(set, i))
	}
}

func digit(set string, i int) []byte {
	return must(fs.ReadFile(fixtures.Digits(), fmt.Sprintf("%s/%d/%d.png", set, i%10, i)))
}

// entries lists the folder's top level, hidden files included.
func (f folder) entries() (names []string) {
	for _, entry := range must(os.ReadDir(f.dir)) {
		names = append(names, entry.Name())
	}
	return names
}

// A process is one run of the command.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func (f folder) start(arguments string) *process {
	p := &process{Cmd: exec.CommandContext(f.Context(), "onnx-gwp", strings.Fields(arguments)...)}
	p.Dir, p.Stdout, p.Stderr = f.dir, &p.stdout, &p.stderr
	must(0, p.Start())
	return p
}

func (p *process) status() int {
	_ = p.Wait() // The status says it all.
	return p.ProcessState.ExitCode()
}

func (f folder) succeeds(arguments string) *process {
	f.Helper()
	p := f.start(arguments)
	if status := p.status(); status != 0 {
		f.Fatalf("%s: exit status %d: %s", arguments, status, &p.stderr)
	}
	return p
}

// refuses expects exit status 1, one line that matches the pattern, and no new file.
func (f folder) refuses(pattern, arguments string) {
	f.Helper()
	before, p := fmt.Sprint(f.entries()), f.start(arguments)
	if status := p.status(); status != failed || p.stdout.Len() > 0 || !isOneError(p.stderr.String(), pattern) {
		f.Errorf("got exit status %d and %q, want one line with %q", status, &p.stderr, pattern)
	}
	if after := fmt.Sprint(f.entries()); after != before {
		f.Errorf("the folder went from %s to %s", before, after)
	}
}

// isOneError allows for the lines of progress that a slow machine adds.
func isOneError(message, pattern string) bool {
	return regexp.MustCompile(`^(.*: (done in \S+|.* left)\n)*onnx-gwp: .*` + pattern + `.*\n$`).MatchString(message)
}

func (f folder) expect(output *bytes.Buffer, pattern string) {
	f.Helper()
	if !regexp.MustCompile(pattern).Match(output.Bytes()) {
		f.Errorf("got %q, want %q", output, pattern)
	}
}
