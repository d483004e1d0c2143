package finetune_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/fixtures"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func classifier(model *onnxio.Model) *finetune.Classifier {
	input := must(finetune.FindImageInput(model, 0, 0))
	input.Preprocessing = must(dataset.NamedPreprocessing("imagenet", input.Channels))
	return &finetune.Classifier{Model: model, Input: input, Engine: cpu.New(0)}
}

func digits() (*finetune.Classifier, *dataset.Set) {
	return classifier(must(onnxio.Parse("digits", fixtures.Model))), must(dataset.OpenFS(fixtures.Digits(), "plain"))
}

// fixedFeed gives the same batch at every step.
type fixedFeed struct {
	pixels  []float32
	classes []int
}

func (f fixedFeed) Next(p engine.Program, pixels *graph.Node, classes []int) error {
	copy(p.Input(pixels), f.pixels)
	copy(classes, f.classes)
	return nil
}

func TestRestoringBatchNormKeepsTheFunction(t *testing.T) {
	c, plain := digits()
	first := c.Model.Layers()[1]
	clear(first.Weight.Data[:first.Channels*first.Taps]) // a constant channel
	feed := must(finetune.NewImageFeed(c, plain, nil, dataset.None, 8, 0))
	defer feed.Close()
	network, images := must(c.Model.Lower(c.Input.Shape(8))), make([]float32, 8*c.Input.Size())
	for batch, err := range plain.Slice(0, 8).Batches(c.Input.Format, 8) {
		copy(images, must(batch, err).Pixels)
	}
	outputs := func() []float32 {
		return must(engine.Evaluate(c.Engine, map[*graph.Node][]float32{network.Inputs[0]: images}, network.Outputs...))[0]
	}
	before, original := outputs(), slices.Clone(first.Weight.Data)

	task := finetune.Task{Recipe: finetune.Quick, Method: adapt.None, Feed: feed, Classes: graph.Identity(10)}
	task.Batch = 8
	trainer := must(finetune.NewTrainer(t.Context(), c, task))
	rescaled := slices.Clone(first.Weight.Data)
	if slices.Equal(rescaled, original) {
		t.Error("the filters were not rescaled")
	}
	must(0, trainer.Export(func() error {
		if diff := cmp.Diff(before, outputs(), cmpopts.EquateApprox(0, 1e-3)); diff != "" {
			t.Error(diff)
		}
		return nil
	}))
	if !slices.Equal(rescaled, first.Weight.Data) {
		t.Error("exporting changed the weights in training")
	}
}

// With weights of zero and one pixel lit, the gradient is known: 1/2 minus the label.
func TestStepsFollowNesterovsFormulaAndTheMask(t *testing.T) {
	b := onnxbuild.New(17)
	b.Output(b.Op("Softmax", b.Op("MatMul", b.Op("Flatten", b.Input("x", -1, 1, 1, 2)), b.Weight("w", []float32{0, 0, 3, 4}, 2, 2))))
	c := classifier(must(onnxio.Parse("linear", b.Bytes())))
	w := c.Model.Layers()[0].Weight
	trainer := must(finetune.NewTrainer(t.Context(), c, finetune.Task{
		Recipe: finetune.Recipe{Steps: 10, Batch: 1, LearningRate: 0.1, Momentum: 0.9, WeightDecay: 0.5},
		Method: adapt.None, Feed: fixedFeed{[]float32{1, 0}, []int{0}}, Classes: finetune.Matching{1, 0},
	}))
	trainer.Mask(w, []float32{1, 1, 1, 0})
	must(0, trainer.Run(t.Context(), finetune.Phase{Until: 1, RateFactor: 1}))
	if diff := cmp.Diff([]float32{-0.095, 0.095, 3 - 0.1*1.9*1.5, 0}, w.Data, cmpopts.EquateApprox(1e-5, 0)); diff != "" {
		t.Error(diff)
	}
	// The third weight sees only decay. Its velocity is 1.5, and the rate has fallen by 2^-0.75.
	gradient := 0.5 * w.Data[2]
	want := w.Data[2] - 0.1*0.1*0.5946036*(gradient+0.9*(gradient+0.9*1.5))
	must(0, trainer.Run(t.Context(), finetune.Phase{From: 1, Until: 2, RateFactor: 0.1}))
	if diff := cmp.Diff([]float32{want, 0}, w.Data[2:], cmpopts.EquateApprox(1e-5, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestANewHeadLearnsOtherClasses(t *testing.T) {
	c, _ := digits()
	parity := regrouped(func(digit int) string { return []string{"even", "odd"}[digit%2] })
	if _, err := c.Match(t.Context(), parity, nil); !errors.Is(err, finetune.ErrClasses) {
		t.Errorf("two classes matched ten outputs: %v", err)
	}
	must(0, c.FitHead(t.Context(), parity, nil, 0))
	if accuracy, beats, err := c.BeatsChance(t.Context(), parity, finetune.Matching{0, 1}); accuracy < 0.95 || !beats {
		t.Errorf("accuracy %g, above chance: %v, error: %v", accuracy, beats, err)
	}
}

// regrouped is the plain digits in other class folders.
func regrouped(class func(digit int) string) *dataset.Set {
	files := fstest.MapFS{}
	for digit := range 10 {
		for i, path := range must(fs.Glob(fixtures.Digits(), fmt.Sprintf("plain/%d/*", digit)))[:20] {
			files[fmt.Sprintf("set/%s/%d-%d.png", class(digit), digit, i)] = &fstest.MapFile{Data: must(fs.ReadFile(fixtures.Digits(), path))}
		}
	}
	return must(dataset.OpenFS(files, "set"))
}

func TestNumberedClassesFollowTheModelsAnswers(t *testing.T) {
	// One stray image makes eleven classes, so that text order (0, 1, 10, 2…) and value differ.
	for name, class := range map[string]func(int) string{
		"by value":      func(digit int) string { return fmt.Sprint(digit) },
		"in text order": func(digit int) string { return []string{"0", "1", "10", "2", "3", "4", "5", "6", "7", "8"}[digit] },
	} {
		c, _ := digits()
		head := c.Model.Layers()[len(c.Model.Layers())-1]
		weights := slices.Clone(head.Weight.Data)
		must(0, c.Model.ReplaceHead(head, 11))
		copy(head.Weight.Data, weights)
		spare, calls := map[string]string{"by value": "10", "in text order": "9"}[name], 0
		set := regrouped(func(digit int) string {
			if calls++; calls == 1 {
				return spare
			}
			return class(digit)
		})
		matching := must(c.Match(t.Context(), set, nil))
		if accuracy := matching.Accuracy(must(c.Predict(t.Context(), "", set)), set); accuracy < 0.9 {
			t.Errorf("%s: %v gives an accuracy of %g", name, matching, accuracy)
		}
	}
}

func TestFindImageInput(t *testing.T) {
	for _, c := range []struct {
		dims, want []int
		last       bool
	}{
		{[]int{-1, 3, -1, -1}, []int{2, 3, 224, 224}, false},
		{[]int{1, 32, 48, 3}, []int{2, 32, 48, 3}, true},
		{[]int{1, 784}, []int{2, 784}, false},
		{[]int{1, 28, 28}, []int{2, 28, 28}, false},
		{[]int{1, 2, 100}, nil, false},
		{[]int{1, 64}, nil, false},
	} {
		b := onnxbuild.New(17)
		b.Output(b.Op("Relu", b.Input("x", c.dims...)))
		input, err := finetune.FindImageInput(must(onnxio.Parse("model", b.Bytes())), 0, 0)
		if c.want == nil {
			if !errors.Is(err, finetune.ErrNotImages) {
				t.Errorf("%v: got %v, %v", c.dims, input, err)
			}
		} else if !input.Shape(2).Equal(c.want) || input.ChannelsLast != c.last || 2*input.Size() != input.Shape(2).Size() {
			t.Errorf("%v: got %+v", c.dims, input)
		}
	}
}

func TestTheDefaultRateFallsWithTheBatch(t *testing.T) {
	for _, c := range []struct {
		batch       int
		given, want float64
	}{{32, 0, 0.01}, {256, 0, 0.01}, {8, 0, 0.0025}, {8, 0.01, 0.01}} {
		if got := (finetune.Recipe{Batch: c.batch, LearningRate: c.given}).FirstRate(); got != c.want {
			t.Errorf("%+v: got %g", c, got)
		}
	}
}
