package nvidia

import (
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"github.com/onnx-gwp/onnx-gwp/internal/dynamic"
	"github.com/onnx-gwp/onnx-gwp/internal/locate"
)

// A library has functions that return 0 for success.
type library struct {
	*dynamic.Library
	explain func(status int32) string
}

// A handle is a pointer to something that a library owns.
type handle uintptr

// load finds a library by the system's search, or else in a CUDA toolkit or one of NVIDIA's pip packages.
func load(file, title, remedy string) *dynamic.Library {
	folders := locate.Folders("nvidia/*/lib")
	for _, toolkit := range []string{os.Getenv("CUDA_HOME"), "/usr/local/cuda*"} {
		if filepath.IsAbs(toolkit) {
			folders = append(folders, filepath.Join(toolkit, "lib64"))
		}
	}
	files := []string{file}
	for _, folder := range folders {
		matches, _ := filepath.Glob(filepath.Join(folder, file))
		files = append(files, matches...)
	}
	l, err := dynamic.Open(files...)
	if err != nil {
		panic(failure{fmt.Errorf("cannot load %s (%w): %s", title, err, remedy)})
	}
	return l
}

// A failure is what the calls of this package panic with, up to a deferred catch.
type failure struct{ error }

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		panic(cause)
	}
}

// result is for the few functions that return something other than a status.
func (l library) result(function string, arguments ...any) uintptr {
	result, err := l.Call(function, arguments...)
	if err != nil {
		panic(failure{err})
	}
	return result
}

func (l library) try(function string, arguments ...any) (status int32) {
	return int32(l.result(function, arguments...))
}

func (l library) must(function string, arguments ...any) {
	l.check(function, l.try(function, arguments...))
}

func (l library) check(function string, status int32) {
	if status != 0 {
		panic(failure{fmt.Errorf("%s failed: %s", function, l.explain(status))})
	}
}

// create calls a function that returns a handle through its first argument.
func (l library) create(function string, arguments ...any) (h handle) {
	l.must(function, append([]any{&h}, arguments...)...)
	return h
}

// text copies a C string that a library owns.
func text(address uintptr) string {
	var bytes []byte
	for p := *(*unsafe.Pointer)(unsafe.Pointer(&address)); p != nil && *(*byte)(p) != 0; p = unsafe.Add(p, 1) {
		bytes = append(bytes, *(*byte)(p))
	}
	return string(bytes)
}
