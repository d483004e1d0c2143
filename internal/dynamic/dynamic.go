// Package dynamic calls C functions in shared libraries, without cgo.
package dynamic

import (
	"fmt"
	"reflect"
	"runtime"
	"sync"
)

// A Library stays loaded until the process ends.
type Library struct {
	File    string
	handle  uintptr
	symbols sync.Map
}

// Open loads the first of the given files that it can. Bare names go by the system's search.
func Open(files ...string) (_ *Library, err error) {
	for _, file := range files {
		var handle uintptr
		if handle, err = open(file); err == nil {
			return &Library{File: file, handle: handle}, nil
		}
	}
	return nil, err
}

// Call passes integers, pointers, slices and strings to a function. The memory
// that they point to is only valid during the call.
func (l *Library) Call(function string, arguments ...any) (uintptr, error) {
	address, known := l.symbols.Load(function)
	if !known {
		var err error
		if address, err = symbol(l.handle, function); err != nil {
			return 0, fmt.Errorf("%s is too old: it lacks %s", l.File, function)
		}
		l.symbols.Store(function, address)
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	words := make([]uintptr, len(arguments))
	for i, argument := range arguments {
		if text, ok := argument.(string); ok {
			argument = CString(text)
		}
		switch v := reflect.ValueOf(argument); {
		case !v.IsValid():
		case v.CanInt():
			words[i] = uintptr(v.Int())
		case v.CanUint():
			words[i] = uintptr(v.Uint())
		default:
			pinner.Pin(v.UnsafePointer())
			words[i] = v.Pointer()
		}
	}
	return call(address.(uintptr), words...), nil
}

// CString is text as C wants it.
func CString(text string) *byte { return &append([]byte(text), 0)[0] }
