package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/pflag"
)

// A rejection is a failure that comes after its result has been printed.
type rejection struct {
	error
	result report
}

// execute runs a command that may repeat its argument, as in "MODEL...", or reject its result.
func (c command) execute(ctx context.Context, arguments []string) error {
	if f := c.flags(); strings.HasSuffix(c.arguments, "...") && f.Parse(arguments) == nil && f.NArg() > 0 {
		c.arguments = strings.Repeat(c.arguments+" ", f.NArg())
	}
	var rejected error
	define := c.define
	c.define = func(f *flags) action {
		act := define(f)
		return func(ctx context.Context, arguments []string) (report, error) {
			result, err := act(ctx, arguments)
			if r, ok := errors.AsType[rejection](err); ok {
				result, rejected, err = r.result, r.error, nil
			}
			return result, err
		}
	}
	err := c.run(ctx, arguments)
	return cmp.Or(err, rejected)
}

// flags declares the command's flags, to look at and not to run.
func (c command) flags() *flags {
	f := &flags{FlagSet: pflag.NewFlagSet(c.name, pflag.ContinueOnError)}
	c.define(f)
	f.Bool("json", false, "print the result as one JSON object")
	for _, group := range f.groups {
		f.AddFlagSet(group)
	}
	f.SetOutput(io.Discard)
	return f
}
