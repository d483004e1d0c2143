package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/onnx-gwp/onnx-gwp/gwp"
)

// flags are a command's, in the groups that its help shows.
type flags struct {
	*pflag.FlagSet
	groups []*pflag.FlagSet
	asJSON bool
}

func (f *flags) group(title string) *pflag.FlagSet {
	group := pflag.NewFlagSet(title, pflag.ContinueOnError)
	group.SortFlags = false
	f.groups = append(f.groups, group)
	return group
}

// flags declares the command's flags, and returns what runs once they are parsed.
func (c command) flags() (*flags, action) {
	f := &flags{FlagSet: pflag.NewFlagSet(c.name, pflag.ContinueOnError)}
	act := c.define(f)
	f.groups[len(f.groups)-1].BoolVar(&f.asJSON, "json", false, "print the result as one JSON object")
	for _, group := range f.groups {
		f.AddFlagSet(group)
	}
	f.SetOutput(io.Discard)
	return f, act
}

// A rejection is a failure that comes after its result has been printed.
type rejection struct{ error }

func (c command) run(ctx context.Context, arguments []string) error {
	f, act := c.flags()
	switch err := f.Parse(arguments); {
	case errors.Is(err, pflag.ErrHelp):
		c.printHelp(f)
		return err
	case err != nil:
		if meant := f.likeliest(err); meant != "" {
			return gwp.UsageError(fmt.Sprintf("%v: did you mean --%s?", err, meant))
		}
		return gwp.UsageError(fmt.Sprintf("%v: see 'onnx-gwp %s --help'", err, c.name))
	case f.NArg() > 0 && strings.HasSuffix(c.arguments, "..."):
	case f.NArg() != len(strings.Fields(c.arguments)):
		return gwp.UsageError(fmt.Sprintf("the usage is 'onnx-gwp %s [flags]', but the arguments are %q", c.usage(), f.Args()))
	}
	result, err := act(ctx, f.Args())
	if err != nil && !errors.As(err, new(rejection)) {
		return err
	}
	if f.asJSON {
		return cmp.Or(json.NewEncoder(os.Stdout).Encode(result), err)
	}
	result.print(os.Stdout)
	return err
}

// likeliest returns the flag that an unknown one may stand for, or "".
func (f *flags) likeliest(err error) string {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return ""
	}
	var names []string
	f.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	// A long name after one dash is taken for a run of short ones.
	word, _, _ := strings.Cut(cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()), "=")
	return gwp.Likeliest(word, names)
}

func (c command) usage() string { return strings.TrimSpace(c.name + " " + c.arguments) }

func (c command) printHelp(f *flags) {
	fmt.Printf("Usage: onnx-gwp %s [flags]\n\n%s\n\nExamples:%s\n", c.usage(), c.summary, c.examples)
	for _, group := range f.groups {
		fmt.Printf("\n%s:\n%s", group.Name(), group.FlagUsagesWrapped(110))
	}
}

func sizeFlag(group *pflag.FlagSet, images *gwp.Images) {
	group.Func("size", "`side`, or HEIGHTxWIDTH, where the model leaves it open (default 224)", func(text string) error {
		height, width, oblong := strings.Cut(strings.ToLower(text), "x")
		if !oblong {
			width = height
		}
		images.Height, _ = strconv.Atoi(height)
		images.Width, _ = strconv.Atoi(width)
		if min(images.Height, images.Width) < 1 {
			return errors.New("give a size such as 224 or 48x192")
		}
		return nil
	})
}

func deviceFlag(group *pflag.FlagSet, h *gwp.Hardware) {
	group.StringVar(&h.Device, "device", "cpu", "`name`: cpu, or cuda for an NVIDIA GPU")
}

func precisionFlag(group *pflag.FlagSet, h *gwp.Hardware) {
	group.StringVar((*string)(&h.Precision), "precision", "", "`type` to multiply in: fp32, bf16, or on a GPU tf32 (default fp32, or tf32 on a GPU)")
}

func machineFlags(f *flags, threads *int, runtime *string) *pflag.FlagSet {
	group := f.group("Machine and output")
	group.IntVar(threads, "threads", 0, "threads to compute on; the result does not depend on it (default: all)")
	group.StringVar(runtime, "ort-lib", "", "onnxruntime's shared `library` (default: $ONNXRUNTIME_LIB, or the usual places)")
	return group
}
