package dataset

import (
	"archive/zip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// npyHeader is what NumPy writes for an array of plain numbers.
var npyHeader = regexp.MustCompile(`^\{'descr': '[<>|](b1|[iu][1248]|f[248])', 'fortran_order': (?:True|False), 'shape': \(([\d, ]*)\), \} *\n$`)

// CheckTensorFile finds the damage that the decoder of [SampleTensors] does not: it
// panics on a broken header, and allocates whatever a whole one asks for.
func CheckTensorFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return fileError(path, err)
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
	case strings.EqualFold(filepath.Ext(path), ".npz"):
		err = checkArchive(file, info.Size())
	default:
		err = checkArray(file)
	}
	if err != nil {
		return fileError(path, err)
	}
	return nil
}

func checkArchive(file io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return errors.New("it is cut short, or not an .npz file")
	}
	for _, entry := range archive.File {
		array, err := entry.Open()
		if err == nil {
			err = errors.Join(checkArray(array), array.Close())
		}
		// Arrays of names and the like may lie beside the inputs, and are never read.
		if err != nil && !errors.Is(err, errNotNumbers) {
			return fmt.Errorf("%q: %w", entry.Name, err)
		}
	}
	return nil
}

const maxArrayElements int64 = 1 << 40

var errNotNumbers = errors.New("it is not an array of plain numbers: save it as float32 or int64")

// otherHeader is what NumPy writes for text, objects and complex numbers.
var otherHeader = regexp.MustCompile(`^\{'descr': '([<>]U[1-9]\d{0,3}|\|S[1-9]\d{0,3}|\|O|[<>]c(8|16))', 'fortran_order': False, 'shape': \([\d, ]*\), \} *\n$`)

func checkArray(array io.Reader) error {
	header, err := readHeader(array)
	match := npyHeader.FindSubmatch(header)
	switch {
	case err != nil:
		return err
	case otherHeader.Match(header):
		return errNotNumbers
	case match == nil:
		return errors.New("its header is damaged, or is not that of plain numbers")
	}
	elements := 1.0
	for text := range strings.FieldsFuncSeq(string(match[2]), func(r rune) bool { return r == ',' || r == ' ' }) {
		length, _ := strconv.ParseFloat(text, 64)
		elements *= length
	}
	if !(elements <= float64(maxArrayElements)) {
		return fmt.Errorf("it has %.0f elements, and the limit is %d", elements, maxArrayElements)
	}
	held, err := io.Copy(io.Discard, array) // to the end, where an archive's checksum is tested
	if needed := int64(elements) * int64(match[1][1]-'0'); err == nil && held < needed {
		return fmt.Errorf("it is cut short: its shape needs %d bytes, and it has %d", needed, held)
	}
	return err
}

func readHeader(array io.Reader) ([]byte, error) {
	var magic [8]byte
	_, _ = io.ReadFull(array, magic[:]) // Too few bytes match no version.
	width := map[string]int{"\x93NUMPY\x01\x00": 2, "\x93NUMPY\x02\x00": 4}[string(magic[:])]
	if width == 0 {
		return nil, errors.New("it is not a NumPy array: write it with numpy.save or numpy.savez")
	}
	var field [4]byte
	_, err := io.ReadFull(array, field[:width])
	length := int64(binary.LittleEndian.Uint32(field[:]))
	header, _ := io.ReadAll(io.LimitReader(array, length))
	if err != nil || int64(len(header)) < length {
		return nil, errors.New("it is cut short")
	}
	return header, nil
}
