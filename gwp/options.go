// Package gwp prunes and adapts ONNX models by Gradient Weight Pursuit.
//
// [Prune] does what the command of that name does. Start from [Defaults]:
//
//	options := gwp.Defaults("model.onnx")
//	options.Rate = 0.6
//	result, err := gwp.Prune(ctx, options)
//
// To follow the work, give it a context from progress.With.
package gwp

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
)

// Options are the settings of [Prune]. They mirror the command's flags.
type Options struct {
	Model  string
	Output string // MODEL.pruned.onnx if empty
	// Rate is the share of weights to zero in the layers that are pruned.
	Rate float64

	// Source is labelled images to train on. Without it nothing is trained.
	Source string
	// Target is unlabelled images to adapt to, or without a Source to calibrate on.
	// It may then be an .npz or .npy file too.
	Target string
	// Eval is labelled images. They serve the result and nothing else.
	Eval string
	// Files, if set, is where those three are folders.
	Files fs.FS
	// Classes is a file that names the model's outputs.
	Classes string
	Images

	Score   mask.Score
	Pattern mask.Pattern
	Scope   string // auto, layer or global
	// Include and Exclude are patterns of [path.Match] for the names of layers or their weights.
	Include, Exclude []string
	// OnlyConvolutions prunes every convolution but the head, fragile or not, and nothing else.
	OnlyConvolutions bool
	Repair           string // refit or none

	finetune.Recipe
	Method  adapt.Method // [adapt.Spread] if empty
	Head    string       // auto, keep, new, or a scheme of [InitOptions]
	Regrow  string       // zero, none, or a scheme
	Augment dataset.Augmentation

	// Report is an HTML page to write about the run. It shows Command as the way to repeat it.
	Report  string
	Command []string

	// Resume continues from the checkpoint beside the output, if there is one.
	Resume bool
	// CheckpointEvery is the time between checkpoints while training.
	CheckpointEvery time.Duration

	// StoreSparse writes weights as sparse tensors where that is smaller.
	StoreSparse bool
	// Provider is what onnxruntime measures the models on.
	Provider ort.Provider

	Seed uint64
	Hardware
	Threads int    // one per processor if 0
	Runtime string // onnxruntime's library, which is searched for if empty
}

// Images says how a model takes images. What is left empty comes from the model's
// metadata, or else from convention.
type Images struct {
	Preprocess    string // imagenet, unit, signed, caffe or raw
	Mean, Std     []float32
	Height, Width int
}

// Defaults returns the options that the command starts from.
func Defaults(model string) Options {
	return Options{
		Model: model, Rate: 0.5, Score: mask.GWP, Scope: "auto", Repair: "refit",
		Recipe: finetune.Quick, Head: "auto", Regrow: "zero", CheckpointEvery: 2 * time.Minute,
	}
}

// A UsageError is a mistake in the options, whatever the files hold.
type UsageError string

func (e UsageError) Error() string { return string(e) }

func usage(format string, args ...any) error { return UsageError(fmt.Sprintf(format, args...)) }

func (o *Options) check() error {
	switch {
	case o.Rate >= 1 && o.Rate < 100:
		return usage("--rate is a share below 1: for %g percent, give %g or %g%%", o.Rate, o.Rate/100, o.Rate)
	case !(o.Rate >= 0 && o.Rate < 1):
		return usage("--rate must be at least 0 and below 1, not %g", o.Rate)
	case o.Pattern.M > 0 && o.Rate != o.Pattern.Rate():
		return usage("--pattern %v fixes the rate at %.3g: leave out --rate", o.Pattern, o.Pattern.Rate())
	case o.Pattern.M > 0 && o.Scope == "global":
		return usage("--pattern %v prunes every layer alike: leave out --scope", o.Pattern)
	case o.Pattern.Channel && o.Source == "" && o.Target == "" && o.Repair != "none":
		return usage("--pattern channel ruins a model without real inputs to repair it on: give unlabelled ones with --target, or train with --source")
	case o.Steps < 4:
		return usage("--steps must be at least 4, so that each phase has one")
	case o.Batch < minBatch:
		return usage("--batch must be at least %d, for BatchNorm to have statistics", minBatch)
	case o.Batch > maxBatch:
		return usage("--batch must be at most %d", maxBatch)
	case !(o.LearningRate >= 0):
		return usage("--lr must be above 0")
	case !(o.Dropout >= 0 && o.Dropout < 1 && o.TransPar >= 0 && o.TransPar < 1):
		return usage("--dropout and --transpar must be at least 0 and below 1")
	case o.Threads < 0 || o.Threads > maxThreads:
		return usage("--threads must be from 1 to %d", maxThreads)
	case o.Source != "" && dataset.IsTensorFile(o.Target):
		return usage("training needs images as --target: a NumPy file serves only without --source")
	case slices.Contains(o.Std, 0):
		return usage("--std cannot be 0")
	}
	for _, pattern := range slices.Concat(o.Include, o.Exclude) {
		if _, err := path.Match(pattern, ""); err != nil {
			return usage("%q is not a valid pattern of layer names", pattern)
		}
	}
	for _, err := range []error{
		Choice("--score", o.Score, mask.Scores...),
		Choice("--provider", o.Provider, "", ort.CPU, ort.CUDA),
		Choice("--scope", o.Scope, "auto", "layer", "global"),
		Choice("--repair", o.Repair, "refit", "none"),
		schemeOr("--head", o.Head, "auto", "keep", "new"),
		schemeOr("--regrow", o.Regrow, "zero", "none"),
		Choice("--augment", o.Augment, "", dataset.Photo, dataset.Light, dataset.None),
		Choice("--preprocess", o.Preprocess, "", "imagenet", "unit", "signed", "caffe", "raw"),
	} {
		if err != nil {
			return err
		}
	}
	return nil
}

const (
	maxThreads         = 1024
	minBatch, maxBatch = 2, 1 << 16
)

// paths are where the sparse and the re-densified model go.
func (o *Options) paths() (sparse, redense string) {
	beside := func(path, word string) string {
		if strings.EqualFold(filepath.Ext(path), ".onnx") {
			path = strings.TrimSuffix(path, filepath.Ext(path))
		}
		return path + "." + word + ".onnx"
	}
	if o.Output == "" {
		return beside(o.Model, "pruned"), beside(o.Model, "redense")
	}
	return o.Output, beside(o.Output, "redense")
}
