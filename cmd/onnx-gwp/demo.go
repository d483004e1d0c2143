package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/onnx-gwp/onnx-gwp/fixtures"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/progress"
)

var demoCommand = command{
	name: "demo", summary: "Run the whole method on a small built-in model and two domains of digits.",
	examples: `
  onnx-gwp demo
  onnx-gwp demo -o results    # and keep the models`,
	define: func(f *flags) action {
		o := gwp.Defaults("")
		o.Files, o.Source, o.Target, o.Eval = fixtures.Digits(), "plain", "cluttered", "cluttered-test"
		folder := f.group("Files").StringP("output", "o", "", "`folder` to keep the models in (default: a new temporary one)")
		precisionFlag(f.group("Training"), &o.Hardware)
		deviceFlag(machineFlags(f, &o.Threads, &o.Runtime), &o.Hardware)
		return func(ctx context.Context, _ []string) (_ report, err error) {
			if *folder == "" {
				*folder, err = os.MkdirTemp("", "onnx-gwp-demo")
			} else {
				err = os.MkdirAll(*folder, 0o755)
			}
			if err != nil {
				return nil, err
			}
			o.Model = filepath.Join(*folder, "digits.onnx")
			if err := os.WriteFile(o.Model, fixtures.Model, 0o644); err != nil {
				return nil, err
			}
			progress.Note(ctx, "This model knows plain digits. It now loses half its weights while it adapts to cluttered ones, without their labels.")
			result, err := gwp.Prune(ctx, o)
			return summary{result}, err
		}
	},
}
