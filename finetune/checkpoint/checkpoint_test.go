package checkpoint

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestADamagedFileIsNeverMisread(t *testing.T) {
	path := filepath.Join(t.TempDir(), "checkpoint")
	if _, err := Read(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("no file gave %v", err)
	}
	want := &Checkpoint{map[string]string{"--rate": "0.5"}, Arrays{"variable//odd/../name": {1, -2, 3e-40}}}
	check(t, want.Write(path))
	if got, err := Read(path); err != nil || !cmp.Equal(got, want) {
		t.Fatalf("got %v, %v", got, err)
	}
	whole, err := os.ReadFile(path)
	check(t, err)
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 1
		for _, data := range [][]byte{whole[:i], flipped} {
			check(t, os.WriteFile(path, data, 0o644))
			got, err := Read(path)
			if err == nil {
				err = want.Arrays.Clone().Fill(got.Arrays) // which finds a damaged name
			}
			if errors.Is(err, fs.ErrNotExist) || err == nil && !cmp.Equal(got, want) {
				t.Fatalf("damage at byte %d gave %v, %v", i, got, err)
			}
		}
	}
}

func TestALaterFormatAsksForAnUpgrade(t *testing.T) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	entry, err := archive.Create(headerName)
	check(t, err)
	_, err = entry.Write([]byte(`{"format": 2, "settings": []}`))
	path := filepath.Join(t.TempDir(), "checkpoint")
	check(t, errors.Join(err, archive.Close(), os.WriteFile(path, file.Bytes(), 0o644)))
	if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "format 2, from a later onnx-gwp") {
		t.Error(err)
	}
}
