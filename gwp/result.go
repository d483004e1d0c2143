package gwp

import "github.com/onnx-gwp/onnx-gwp/gwp/report"

// A Result describes a finished run.
type Result struct {
	// Models are the starting model, and then those that were written.
	Models []*Model `json:"models"`
	// Layers are all the model's layers, with their zeros in the pruned model.
	Layers []Layer `json:"layers"`
	// Input says in words what the model was given, preprocessing included.
	Input string `json:"input,omitempty"`
	// MeasuredOn says in words where accuracy or agreement comes from.
	MeasuredOn string `json:"measured_on,omitempty"`
	// Engine is what those were computed by.
	Engine string `json:"engine,omitempty"`
	// Verified is whether onnxruntime ran each written model and agreed with the native engine.
	Verified bool `json:"verified"`
	// Warnings say that a model is worse than users expect, and what would help.
	Warnings []string `json:"warnings,omitempty"`
}

// A Model is the figures of one model. Shares are in percent, and nil where they do not apply.
type Model struct {
	// Name is start, sparse, redense or, for a rate of 0, dense.
	Name string `json:"name"`
	Path string `json:"path"`
	// PrunedZeros is the share of zeros in the layers chosen for pruning, and Zeros in all layers.
	PrunedZeros float64 `json:"zeros_in_pruned_layers"`
	Zeros       float64 `json:"zeros"`
	Bytes       int64   `json:"bytes"`
	GzipBytes   int64   `json:"gzip_bytes"`

	Top1 *float64 `json:"top1,omitempty"`
	// PerClass is the mean of the classes' top-1.
	PerClass *float64 `json:"mean_per_class,omitempty"`
	// Variety is how many equally likely classes the answers on the target amount to.
	Variety *float64 `json:"target_variety,omitempty"`
	// Agreement is the share of inputs with the starting model's top answer.
	Agreement *float64 `json:"agreement,omitempty"`
	// OutputError is the distance to the starting model's outputs, against their size.
	OutputError *float64 `json:"output_error,omitempty"`
	// Features is measured in a training run with a report.
	Features *report.Features `json:"features,omitempty"`
}

// A Layer is the figures of one layer's weights.
type Layer struct {
	Name    string `json:"name"`
	Weights int    `json:"weights"`
	Zeros   int    `json:"zeros"`
	Pruned  bool   `json:"pruned"`
}
