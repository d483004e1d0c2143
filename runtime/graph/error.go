package graph

import "fmt"

// Error is what a builder panics with when its arguments do not fit together.
type Error string

func (e Error) Error() string { return string(e) }

// Catch turns a builder's panic into an error. It must be deferred.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case Error:
		*err = cause
	default:
		panic(cause)
	}
}

// Fail stops a build in the way that [Catch] reports.
func Fail(format string, args ...any) {
	panic(Error(fmt.Sprintf(format, args...)))
}

func require(ok bool, format string, args ...any) {
	if !ok {
		Fail(format, args...)
	}
}
