package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/onnx-gwp/onnx-gwp/gwp"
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
	j := &jobFlags{flags: f, Options: gwp.Defaults("")}
	g := f.group("Most runs need only")
	shareFlag(g, &j.Rate, "rate", "`share` of the weights to zero, as 0.5 or 50% (default 0.5)")
	g.StringVarP(&j.Output, "output", "o", "", "`file` to write (default MODEL.pruned.onnx)")
	g.StringVar(&j.Target, "target", "", "unlabelled `data` like what the model will see: a folder, a list, or without --source an .npz")
	g.StringVar(&j.Source, "source", "", "labelled `data` to train on")
	g.StringVar(&j.Eval, "eval", "", "labelled `data` for the summary alone")
	g.StringVar(&j.Report, "report", "", "HTML `file` to write, with charts of the run")
	g.BoolVar(&j.Resume, "resume", false, "continue training from the checkpoint beside the output, if there is one")
	g = f.group("Checking and storing")
	limit := maxDropFlag(g)
	providerFlag(g, &j.Provider)
	g.BoolVar(&j.StoreSparse, "store-sparse", false, "store weights as sparse tensors where that is smaller; TensorRT cannot read them")
	imageFlags(f, &j.Classes, &j.Images)

	g = f.group("What to prune")
	g.StringVar((*string)(&j.Score), "score", string(j.Score), "`name`: "+scoreNames)
	j.layers(g)
	g.StringVar(&j.Repair, "repair", j.Repair, "`name`: refit or none, without --source")
	g.Uint64Var(&j.Seed, "seed", 0, "seed of all random choices")

	training := f.group("Training, with --source")
	method := training.String("method", "", "`name` of the way to adapt to --target: "+strings.Join(methodNames(), ", ")+" (default spread, or dann in the paper's recipe)")
	j.training(training)
	training.StringVar(&j.Regrow, "regrow", j.Regrow, "`choice`: "+regrowNames)
	training.DurationVar(&j.CheckpointEvery, "checkpoint-every", j.CheckpointEvery, "`time` between checkpoints, such as 30s or 10m")
	deviceFlag(machineFlags(f, &j.Threads, &j.Runtime), &j.Hardware)

	return func(ctx context.Context, arguments []string) (report, error) {
		o, err := j.options(arguments[0], *method)
		training.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && j.Source == "" && err == nil {
				err = gwp.UsageError(fmt.Sprintf("--%s is for training: give labelled images with --source", flag.Name))
			}
		})
		if err != nil {
			return nil, err
		}
		if limit.given && o.Source != "" && o.Eval == "" {
			return nil, gwp.UsageError("--max-drop needs --eval after training, which is meant to change the answers")
		}
		o.Command = commandLine()
		result, err := gwp.Prune(ctx, o)
		if err != nil {
			return nil, err
		}
		return summary{result}, limit.check(result.CheckDrop)
	}
}

func commandLine() []string { return append([]string{"onnx-gwp"}, os.Args[1:]...) }
