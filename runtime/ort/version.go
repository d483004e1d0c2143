package ort

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A version lists its numbers from the major one down.
type version []int

// oldestVersion is the first release with the C API that the bindings ask for.
var oldestVersion = version{1, 22}

var versionPattern = regexp.MustCompile(`onnxruntime(?:\.so)?\.(\d+(?:\.\d+)+)`)

// versionInName returns the version in a name such as libonnxruntime.so.1.24.2, or nil.
func versionInName(path string) version {
	match := versionPattern.FindStringSubmatch(filepath.Base(path))
	if match == nil {
		return nil
	}
	var v version
	for digits := range strings.SplitSeq(match[1], ".") {
		number, _ := strconv.Atoi(digits)
		v = append(v, number)
	}
	return v
}

func (v version) compare(other version) int { return slices.Compare(v, other) }

func (v version) String() string {
	parts := make([]string, len(v))
	for i, number := range v {
		parts[i] = strconv.Itoa(number)
	}
	return strings.Join(parts, ".")
}
