package dataset

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// numpyArray is an .npy file with so many bytes of data.
func numpyArray(element, shape string, size int) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }  \n", element, shape)
	return slices.Concat([]byte("\x93NUMPY\x01\x00"), []byte{byte(len(header)), 0}, []byte(header), make([]byte, size))
}

func zipped(t testing.TB, array []byte) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: "x.npy"})
	if err == nil {
		_, err = entry.Write(array)
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

// FuzzTensors wants -fuzzminimizetime=1x.
func FuzzTensors(f *testing.F) {
	for _, order := range []string{"<", ">", "|"} {
		for _, element := range strings.Fields("b1 b8 i1 i2 i4 i8 u1 u2 u4 u8 f1 f2 f4 f8 c6 c8 c16 U3 S3 O M8[s]") {
			f.Add(numpyArray(order+element, "2, 3", 72))
		}
	}
	f.Add(zipped(f, numpyArray("<f4", "2,", 8)))
	f.Add(numpyArray("<f8", "1024, 1024, 1024", 8))
	f.Add(numpyArray("<f4", "2, 3", 0)[:30])
	f.Add(slices.Insert(bytes.Replace(numpyArray("<f4", "2,", 8), []byte{1, 0}, []byte{2, 0}, 1), 10, 0, 0))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		for name, content := range map[string][]byte{"array.npy": data, "archive.npz": data, "wrapped.npz": zipped(t, data)} {
			path := filepath.Join(dir, name)
			if err := os.WriteFile(path, content, 0o600); err != nil {
				t.Fatal(err)
			}
			if CheckTensorFile(path) != nil {
				continue
			}
			if x, err := ReadTensors(path, []string{"x"}); err == nil && (x.Len() < 1 || len(x[0].Data) > 1000*len(data)) {
				t.Errorf("%s: %d bytes gave the shape %v", name, len(data), x[0].Shape)
			}
		}
	})
}
