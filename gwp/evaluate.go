package gwp

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
)

// EvalOptions are the settings of [Evaluate]. Only Models and Data are needed.
type EvalOptions struct {
	// Models are compared with the first of them.
	Models []string
	// Data is a folder or list of images, with or without labels, or a NumPy file.
	Data string
	// Classes is a file that names the outputs, but of models whose metadata has another number of them.
	Classes string
	Images

	Engine   string       // ort or native; if empty, onnxruntime where it is found
	Provider ort.Provider // cpu if empty
	Threads  int
	Runtime  string
}

// An Evaluation is the result of [Evaluate].
type Evaluation struct {
	Models []*Evaluated `json:"models"`
	// Engine is what really ran them.
	Engine   string `json:"engine"`
	Data     string `json:"data"`
	Examples int    `json:"examples"`
}

// Evaluated is the figures of one model. Shares are in percent, and nil where they do not apply.
type Evaluated struct {
	Path string `json:"path"`
	// Input says in words what the model was given, preprocessing included.
	Input string `json:"input"`
	*Accuracy
	// Agreement and OutputError are as in a [Model], against the first.
	Agreement   *float64 `json:"agreement,omitempty"`
	OutputError *float64 `json:"output_error,omitempty"`
	Latency     Latency  `json:"latency"`
	Zeros       *float64 `json:"zeros,omitempty"`
	Bytes       int64    `json:"bytes"`
	GzipBytes   int64    `json:"gzip_bytes"`
}

// Evaluate measures models side by side on the same data.
func Evaluate(ctx context.Context, o EvalOptions) (_ *Evaluation, err error) {
	defer graph.Catch(&err)
	if err := o.check(); err != nil {
		return nil, err
	}
	library, err := o.library()
	if err != nil {
		return nil, err
	}
	// Every mistake is found before the long work starts.
	var candidates []*candidate
	for _, path := range o.Models {
		c, err := o.enrol(ctx, path, library, candidates)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, c)
	}

	e := &Evaluation{Engine: "the native engine", Data: o.Data, Examples: candidates[0].exam.count}
	if library != nil {
		e.Engine = library.String()
	}
	for _, c := range candidates {
		m, err := c.evaluate(ctx, candidates[0])
		if err != nil {
			return nil, err
		}
		e.Models = append(e.Models, m)
	}
	return e, nil
}

func (o EvalOptions) check() error {
	switch {
	case len(o.Models) == 0:
		return usage("give at least one model")
	case o.Data == "":
		return usage("give the images or arrays to measure on with --data")
	case o.Engine == "native" && o.Provider == ort.CUDA:
		return usage("--provider cuda is onnxruntime's: leave out --engine")
	case o.Threads < 0 || o.Threads > maxThreads:
		return usage("--threads must be from 1 to %d", maxThreads)
	case slices.Contains(o.Std, 0):
		return usage("--std cannot be 0")
	}
	return cmp.Or(
		Choice("--engine", o.Engine, "", "ort", "native"),
		Choice("--provider", o.Provider, "", ort.CPU, ort.CUDA),
		Choice("--preprocess", o.Preprocess, "", "imagenet", "unit", "signed", "caffe", "raw"),
	)
}

// library is nil for the native engine.
func (o EvalOptions) library() (*ort.Library, error) {
	if o.Engine == "native" {
		return nil, nil
	}
	library, err := ort.Load(o.Runtime)
	switch {
	case errors.Is(err, ort.ErrNotFound) && o.Engine == "" && o.Provider != ort.CUDA:
		return nil, nil
	case err != nil:
		return nil, err
	}
	return library.On(o.Provider)
}
