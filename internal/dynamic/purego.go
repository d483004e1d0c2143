//go:build linux && !static

package dynamic

import "github.com/ebitengine/purego"

func open(file string) (uintptr, error) {
	return purego.Dlopen(file, purego.RTLD_LAZY|purego.RTLD_LOCAL)
}

func symbol(handle uintptr, name string) (uintptr, error) { return purego.Dlsym(handle, name) }

func call(function uintptr, words ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, words...)
	return result
}
