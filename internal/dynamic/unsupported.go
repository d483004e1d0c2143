//go:build !linux || static

package dynamic

import "errors"

var errUnsupported = errors.New("only Linux builds without the tag static can load it")

func open(string) (uintptr, error) { return 0, errUnsupported }

func symbol(uintptr, string) (uintptr, error) { return 0, errUnsupported }

func call(uintptr, ...uintptr) uintptr { return 0 }
