package gwp

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
)

// distinctLayers counts tied weights once.
func distinctLayers(m *onnxio.Model) (layers []*onnxio.Layer) {
	for _, l := range m.Layers() {
		if !slices.ContainsFunc(layers, func(other *onnxio.Layer) bool { return other.Weight == l.Weight }) {
			layers = append(layers, l)
		}
	}
	return layers
}

// fragile layers have few weights and lose much by pruning: the convolution that
// reads the image, depthwise convolutions, and the final classifier.
func fragile(l *onnxio.Layer) bool {
	return l.ReadsInput && l.Kind == "Conv" || l.Groups > 1 && l.Channels == 1 || l.Final
}

// matches lets a star cross the slashes that exporters put in names.
func matches(l *onnxio.Layer, patterns ...string) bool {
	flat := strings.NewReplacer("/", "\x00").Replace
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc([]string{l.Name, l.Weight.Name}, func(name string) bool {
			matched, _ := path.Match(flat(pattern), flat(name))
			return matched || pattern == name
		})
	})
}

// filterLayers applies --include and --exclude, and fails on a pattern that matches nothing.
func filterLayers(layers []*onnxio.Layer, include, exclude []string) ([]*onnxio.Layer, error) {
	for _, pattern := range slices.Concat(include, exclude) {
		if len(layers) > 0 && !slices.ContainsFunc(layers, func(l *onnxio.Layer) bool { return matches(l, pattern) }) {
			return nil, fmt.Errorf("no layer matches %q: names are like %q, or %q for its weights", pattern, layers[0].Name, layers[0].Weight.Name)
		}
	}
	return slices.DeleteFunc(slices.Clone(layers), func(l *onnxio.Layer) bool {
		return len(include) > 0 && !matches(l, include...) || matches(l, exclude...)
	}), nil
}

// layersToPrune spares the fragile layers, unless they are asked for or are all there is.
func layersToPrune(m *onnxio.Model, include, exclude []string) ([]*onnxio.Layer, error) {
	layers, err := filterLayers(distinctLayers(m), include, exclude)
	if sturdy := slices.DeleteFunc(slices.Clone(layers), fragile); len(include) == 0 && len(sturdy) > 0 {
		return sturdy, nil
	}
	return layers, err
}

func (j *job) chooseLayers(ctx context.Context) error {
	if len(j.model.Layers()) == 0 {
		return fmt.Errorf("%s has no Conv, Gemm or MatMul with floating-point weights to prune", j.Options.Model)
	}
	if j.Pattern.Channel {
		return j.chooseChannels()
	}
	layers, err := layersToPrune(j.model, j.Include, j.Exclude)
	if j.OnlyConvolutions {
		layers, err = filterLayers(distinctLayers(j.model), j.Include, j.Exclude)
		layers = slices.DeleteFunc(layers, func(l *onnxio.Layer) bool { return l.Kind != "Conv" || l.Final })
	}
	if err != nil {
		return err
	}
	var unsuited []string
	for _, l := range layers {
		if j.Pattern.Suits(l) {
			j.targets = append(j.targets, &mask.Target{Layer: l, Rate: j.Rate})
		} else {
			unsuited = append(unsuited, l.Name)
		}
	}
	if unsuited != nil {
		progress.Note(ctx, "These layers stay dense, as their input channels are no multiple of %d: %s", j.Pattern.M, strings.Join(unsuited, ", "))
	}
	if len(j.targets) == 0 {
		return fmt.Errorf("the options leave no layer of %s to prune", j.Options.Model)
	}
	return nil
}

func (j *job) rule() mask.Rule { return mask.Rule{Score: j.Score, Pattern: j.Pattern, Seed: j.Seed} }

func (j *job) prunes(l *onnxio.Layer) bool {
	if j.channels != nil {
		return slices.Contains(j.channels.Changed, l)
	}
	return slices.ContainsFunc(j.targets, func(t *mask.Target) bool { return t.Layer == l })
}

// countZeros counts in the model's weights as they are now.
func (j *job) countZeros(m *Model) (layers []Layer) {
	var all, pruned Layer
	for _, l := range distinctLayers(j.model) {
		layer := countLayer(l, j.prunes(l))
		layers, all.Weights, all.Zeros = append(layers, layer), all.Weights+layer.Weights, all.Zeros+layer.Zeros
		if layer.Pruned {
			pruned.Weights, pruned.Zeros = pruned.Weights+layer.Weights, pruned.Zeros+layer.Zeros
		}
	}
	m.Zeros, m.PrunedZeros = 100*float64(all.Zeros)/float64(all.Weights), 100*float64(pruned.Zeros)/float64(pruned.Weights)
	return layers
}

func countLayer(l *onnxio.Layer, pruned bool) Layer {
	zeros := 0
	for _, w := range l.Weight.Data {
		if w == 0 {
			zeros++
		}
	}
	return Layer{Name: l.Name, Weights: l.Weight.Size(), Zeros: zeros, Pruned: pruned}
}
