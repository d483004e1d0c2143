package gwp

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
)

const (
	recordKey    = "onnx-gwp"
	recordFormat = 1
)

// A record is what we add to a model's metadata, as JSON. Every later release must read it.
type record struct {
	Format  int            `json:"format"`
	Classes []string       `json:"classes,omitempty"`
	Images  *recordedInput `json:"images,omitempty"`
	// Untrained marks a model all of whose layers were drawn afresh.
	Untrained bool `json:"untrained,omitempty"`
	// Settings are for people to read.
	Settings map[string]any `json:"settings,omitempty"`
}

type recordedInput struct {
	Height int       `json:"height"`
	Width  int       `json:"width"`
	Name   string    `json:"preprocess"`
	Scale  float32   `json:"scale"`
	Mean   []float32 `json:"mean"`
	Std    []float32 `json:"std"`
	BGR    bool      `json:"bgr"`
	// Assumed marks a convention that no user stated and no training made true.
	Assumed bool `json:"assumed"`
}

func readRecord(m *onnxio.Model) (r record, err error) {
	text := m.Metadata(recordKey)
	if text == "" {
		return r, nil
	}
	if err := json.Unmarshal([]byte(text), &r); r.Format > recordFormat {
		return r, fmt.Errorf("its metadata has format %d, from a later onnx-gwp: upgrade to read it", r.Format)
	} else if err != nil {
		return r, fmt.Errorf("its metadata entry %q is damaged: %w", recordKey, err)
	}
	return r, nil
}

func (j *job) writeRecord(phase string) error {
	r := record{Format: recordFormat, Classes: j.names, Settings: j.settings()}
	r.Settings["phase"] = phase
	if f := j.Input.Format; j.notImages == nil {
		r.Images = &recordedInput{f.Height, f.Width, f.Name, f.Scale, f.Mean, f.Std, f.BGR, j.assumed && j.source == nil}
	}
	text, err := json.Marshal(r)
	j.model.SetMetadata(recordKey, string(text))
	return err
}

// settings are named as their flags. They leave out whatever does not shape the
// weights, such as paths and threads. A resumed run must have the same.
func (j *job) settings() map[string]any {
	s := map[string]any{"rate": j.Rate, "score": j.Score, "pattern": j.Pattern.String(), "scope": j.Scope, "seed": j.Seed}
	if len(j.Include)+len(j.Exclude) > 0 {
		s["include"], s["exclude"] = j.Include, j.Exclude
	}
	if j.source == nil {
		s["repair"] = j.Repair
	} else {
		s["method"], s["regrow"], s["augment"] = j.Method.Name, j.Regrow, j.Augment
		s["steps"], s["batch"], s["lr"] = j.Steps, j.Batch, j.FirstRate()
		// Checkpoints need these to be absent at their defaults.
		for name, value := range map[string]float64{"dropout": j.Dropout, "transpar": j.TransPar} {
			if value != 0 {
				s[name] = value
			}
		}
		if j.Decay != 0 || j.Warming != 0 || j.Bottleneck > 0 || j.OnlyConvolutions {
			s["recipe"] = fmt.Sprintf("decay %g, warming %g, bottleneck %d (bare %t), only convolutions %t", j.Decay, j.Warming, j.Bottleneck, j.BareBottleneck, j.OnlyConvolutions)
		}
	}
	return s
}

// describe settles how the model takes images: by these options, else by its
// record, else by convention, which it reports as assumed.
func (o Images) describe(m *onnxio.Model, stored record) (in finetune.ImageInput, assumed bool, err error) {
	recorded := cmp.Or(stored.Images, &recordedInput{Assumed: true})
	if in, err = finetune.FindImageInput(m, cmp.Or(o.Height, recorded.Height), cmp.Or(o.Width, recorded.Width)); err != nil {
		return in, false, err
	}
	in.Preprocessing = dataset.Preprocessing{Name: recorded.Name, Scale: recorded.Scale, Mean: recorded.Mean, Std: recorded.Std, BGR: recorded.BGR}
	if o.Preprocess != "" || stored.Images == nil {
		convention := map[int]string{1: "unit", 3: "imagenet"}[in.Channels]
		if in.Preprocessing, err = dataset.NamedPreprocessing(cmp.Or(o.Preprocess, convention), in.Channels); err != nil {
			return in, false, err
		}
	}
	if o.Mean != nil {
		in.Name, in.Mean = "custom", o.Mean
	}
	if o.Std != nil {
		in.Name, in.Std = "custom", o.Std
	}
	return in, recorded.Assumed && o.Preprocess == "" && o.Mean == nil && o.Std == nil, in.Check()
}
