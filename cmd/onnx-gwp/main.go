// Onnx-gwp prunes and adapts pretrained ONNX models.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/spf13/pflag"

	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/progress"
)

// Exit statuses.
const (
	failed      = 1
	wrongUsage  = 2
	interrupted = 130
)

type command struct {
	name, arguments, summary, examples string
	// define declares the flags, and returns what runs once they are parsed.
	define func(f *flags) action
}

type action func(ctx context.Context, arguments []string) (report, error)

// A report is a command's result. It can be printed as JSON too.
type report interface{ print(w io.Writer) }

var commands = []command{pruneCommand, evalCommand, compareCommand, inspectCommand, initCommand, benchCommand, demoCommand}

func main() {
	// The heap is mostly weights, so the default would let as much garbage pile up again.
	debug.SetGCPercent(20)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal kills at once.
	meter := newMeter(os.Stderr)
	err := run(progress.With(ctx, meter), os.Args[1:])
	meter.close()
	switch {
	case err == nil || errors.Is(err, pflag.ErrHelp):
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "onnx-gwp: interrupted")
		os.Exit(interrupted)
	default:
		fmt.Fprintln(os.Stderr, "onnx-gwp:", oneLine(err.Error()))
		if _, ok := errors.AsType[gwp.UsageError](err); ok {
			os.Exit(wrongUsage)
		}
		os.Exit(failed)
	}
}

func run(ctx context.Context, arguments []string) error {
	if len(arguments) == 0 {
		printCommands(os.Stderr)
		return gwp.UsageError("no command was given")
	}
	var names []string
	for _, c := range commands {
		if names = append(names, c.name); c.name == arguments[0] {
			return c.run(ctx, arguments[1:])
		}
	}
	if isCompletion(arguments[0]) {
		return complete(arguments)
	}
	if slices.Contains([]string{"version", "--version"}, arguments[0]) {
		return printVersion(os.Stdout)
	}
	if slices.Contains([]string{"help", "-h", "--help"}, arguments[0]) {
		if len(arguments) > 1 {
			return run(ctx, []string{arguments[1], "--help"})
		}
		printCommands(os.Stdout)
		return nil
	}
	return gwp.Choice("the command", arguments[0], names...)
}

func printCommands(w io.Writer) {
	fmt.Fprint(w, "onnx-gwp prunes and adapts pretrained ONNX models.\n\nCommands:\n")
	for _, c := range commands {
		fmt.Fprintf(w, "  %-14s %s\n", c.name+" "+c.arguments, c.summary)
	}
	fmt.Fprint(w, "\nRun 'onnx-gwp COMMAND --help' for its flags, 'onnx-gwp completion --help' to set up a shell, or 'onnx-gwp --version'.\n")
}

// oneLine keeps names from files, which may hold anything, from breaking a line or steering the terminal.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}
