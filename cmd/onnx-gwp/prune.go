package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
)

var pruneCommand = command{
	name: "prune", arguments: "MODEL", summary: "Prune a model: in one shot, or by training if --source is given.",
	examples: `
  onnx-gwp prune model.onnx --rate 0.5                        # no data
  onnx-gwp prune model.onnx --target photos                   # better: calibrate on unlabelled images
  onnx-gwp prune model.onnx --source amazon --target webcam   # train, and adapt to the target`,
	define: definePrune,
}

func definePrune(f *flags) action {
	o := gwp.Defaults("")
	g := f.group("Most runs need only")
	g.Func("rate", "`share` of the weights to zero, as 0.5 or 50% (default 0.5)", func(text string) (err error) {
		o.Rate, err = parseShare(text)
		return err
	})
	g.StringVarP(&o.Output, "output", "o", "", "`file` to write (default MODEL.pruned.onnx)")
	g.StringVar(&o.Target, "target", "", "unlabelled `data` like what the model will see: a folder, a list, or without --source an .npz")
	g.StringVar(&o.Source, "source", "", "labelled `data` to train on")
	g.StringVar(&o.Eval, "eval", "", "labelled `data` for the summary alone")
	g.StringVar(&o.Report, "report", "", "HTML `file` to write, with charts of the run")
	g.BoolVar(&o.Resume, "resume", false, "continue training from the checkpoint beside the output, if there is one")

	g = f.group("Images")
	g.StringVar(&o.Classes, "classes", "", "`file` that names the model's outputs in order")
	g.StringVar(&o.Preprocess, "preprocess", "", "`name`: imagenet, unit, signed, caffe or raw (default imagenet, or unit for grey)")
	g.Float32SliceVar(&o.Mean, "mean", nil, "`values` to subtract from the channels, after scaling")
	g.Float32SliceVar(&o.Std, "std", nil, "`values` to divide the channels by")
	g.Lookup("mean").DefValue, g.Lookup("std").DefValue = "", ""
	sizeFlag(g, &o.Images)

	g = f.group("What to prune")
	g.StringVar((*string)(&o.Score), "score", string(o.Score), "`name`: gwp, gwp-batch, magnitude, gradient or random")
	g.Func("pattern", "`pattern`: unstructured, or N:M such as 2:4 (default unstructured)", func(text string) (err error) {
		o.Pattern, err = mask.ParsePattern(text)
		return err
	})
	g.StringVar(&o.Scope, "scope", o.Scope, "`scope`: layer for one rate in every layer, global for rates by sensitivity; auto is global in one shot")
	g.StringArrayVar(&o.Include, "include", nil, "prune just the layers that match this `glob`; may be repeated")
	g.StringArrayVar(&o.Exclude, "exclude", nil, "leave the layers that match this `glob` dense; may be repeated")
	g.StringVar(&o.Repair, "repair", o.Repair, "`name`: refit or none, without --source")
	g.Uint64Var(&o.Seed, "seed", 0, "seed of all random choices")

	training := f.group("Training, with --source")
	var methods []string
	for _, m := range adapt.Methods {
		methods = append(methods, m.Name)
	}
	method := training.String("method", o.Method.Name, "`name` of the way to adapt to --target: "+strings.Join(methods, ", "))
	training.IntVar(&o.Steps, "steps", o.Steps, "steps in all three phases together")
	training.IntVar(&o.Batch, "batch", o.Batch, "images from each domain in a step")
	training.Float64Var(&o.LearningRate, "lr", o.LearningRate, "learning `rate` of the head; the rest gets 0.3 of it")
	training.StringVar(&o.Head, "head", o.Head, "`choice`: auto, keep, new to fit one, or a scheme of init to draw one")
	training.StringVar(&o.Regrow, "regrow", o.Regrow, "`choice`: zero, a scheme of init, or none to stay sparse to the end")
	training.StringVar((*string)(&o.Augment), "augment", "", "`name`: photo, light or none (default photo, or light for small or grey images)")
	training.DurationVar(&o.CheckpointEvery, "checkpoint-every", o.CheckpointEvery, "`time` between checkpoints, such as 30s or 10m")
	machineFlags(f, &o.Threads, &o.Runtime)

	return func(ctx context.Context, arguments []string) (_ report, err error) {
		if err := gwp.Choice("--method", *method, methods...); err != nil {
			return nil, err
		}
		o.Model, o.Method = arguments[0], adapt.Methods[slices.Index(methods, *method)]
		training.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && o.Source == "" {
				err = gwp.UsageError(fmt.Sprintf("--%s is for training: give labelled images with --source", flag.Name))
			}
		})
		if f.Changed("method") && !o.Method.SourceOnly && o.Target == "" && err == nil {
			err = gwp.UsageError(fmt.Sprintf("--method %s needs images to adapt to: give them with --target", *method))
		}
		if err != nil {
			return nil, err
		}
		if o.Pattern.M > 0 && !f.Changed("rate") {
			o.Rate = o.Pattern.Rate()
		}
		o.Command = append([]string{"onnx-gwp"}, os.Args[1:]...)
		result, err := gwp.Prune(ctx, o)
		return summary{result}, err
	}
}

func parseShare(text string) (float64, error) {
	number, percent := strings.CutSuffix(text, "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if err != nil {
		return 0, errors.New("give a share such as 0.5 or 50%")
	}
	if !percent {
		return share, nil
	}
	if share >= 100 {
		return 0, errors.New("give less than 100%")
	}
	return share / 100, nil
}
