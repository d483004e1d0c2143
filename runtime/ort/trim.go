//go:build cgo

package ort

/*
#include <stdlib.h>
#ifdef __GLIBC__
#include <malloc.h>
static void trim(void) { malloc_trim(0); }
#else
static void trim(void) {}
#endif
*/
import "C"

// returnFreeMemory is for glibc, which would keep what a session freed, several
// times the model's size, where neither Go nor an arena can use it.
func returnFreeMemory() { C.trim() }
