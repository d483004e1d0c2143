//go:build full

package gwp_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/finetune/dataset"
	"github.com/onnx-gwp/onnx-gwp/fixtures"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort"
	"github.com/onnx-gwp/onnx-gwp/runtime/ort/orttest"
)

// imageNetAnswers runs a file in onnxruntime, without any of the code that pruned it.
func imageNetAnswers(t *testing.T, path, preprocess string, images *dataset.Set) (answers []int) {
	session := must(orttest.Library(t).Open(path, 0))
	defer session.Close()
	format := dataset.Format{Height: 224, Width: 224, Channels: 3, Preprocessing: must(dataset.NamedPreprocessing(preprocess, 3))}
	for b, err := range images.Batches(format, 1) {
		outputs := must(session.Run(ort.Tensor{Shape: []int{1, 3, 224, 224}, Data: must(b.Pixels, err)}))
		answers = append(answers, finetune.TopAnswers(outputs[0].Data, 1)...)
	}
	return answers
}

// The floors lie some way under the figures in docs/results.md, since rounding differs between processors.
func TestOneShotKeepsTheAnswers(t *testing.T) {
	images := must(dataset.Open(testenv.SharedData(t, "imagenet-val")))
	classes := finetune.Matching(must(images.MapTo(must(dataset.ReadClasses(testenv.SharedData(t, "imagenet-classes.txt"))))))
	original := map[string][]int{}
	for _, c := range []struct {
		model   string
		rate    float64
		pattern mask.Pattern
		floors  []float64 // with no data, and with images
	}{
		{"resnet18.tv_in1k", 0.5, mask.Pattern{}, []float64{87}},
		{"resnet18.tv_in1k", 0.7, mask.Pattern{}, []float64{80, 86}},
		{"resnet18.a1_in1k", 0.5, mask.Pattern{}, []float64{90, 93}},
		{"mobilenetv2_100.ra_in1k", 0.5, mask.Pattern{}, []float64{76, 86}},
		{"resnet50.tv_in1k", 0.5, mask.Pattern{}, []float64{91, 94}},
		{"resnet50.tv_in1k", 0.5, mask.Pattern{N: 2, M: 4}, []float64{86, 90}},
		{"vit_tiny_patch16_224.augreg_in21k_ft_in1k", 0.5, mask.Pattern{}, []float64{66, 78}},
		{"deit_tiny_patch16_224.fb_in1k", 0.5, mask.Pattern{}, []float64{70}},
	} {
		for i, floor := range c.floors {
			t.Run(fmt.Sprint(c.model, " ", c.rate, " ", c.pattern, []string{" bare", " calibrated"}[i]), func(t *testing.T) {
				o := forFile(t, testenv.Exported(t, c.model))
				if strings.HasPrefix(c.model, "vit") {
					o.Preprocess = "signed"
				}
				preprocess := cmp.Or(o.Preprocess, "imagenet")
				if o.Rate, o.Pattern = c.rate, c.pattern; i == 1 {
					o.Target = testenv.SharedData(t, "imagenet-calibration")
				}
				began := time.Now()
				result := prune(t, o)
				took := time.Since(began).Round(time.Second)
				if original[c.model] == nil {
					original[c.model] = imageNetAnswers(t, o.Model, preprocess, images)
				}
				answers, agreement := imageNetAnswers(t, o.Output, preprocess, images), 0.0
				for k, answer := range answers {
					if answer == original[c.model][k] {
						agreement += 100 / float64(len(answers))
					}
				}
				var body gwp.Layer
				for _, l := range result.Layers[:len(result.Layers)-1] {
					body.Weights, body.Zeros = body.Weights+l.Weights, body.Zeros+l.Zeros
				}
				zeros := 100 * float64(body.Zeros) / float64(body.Weights)
				t.Logf("agreement %.1f (the summary's: %.1f), top-1 %.1f from %.1f, %.1f%% zeros outside the classifier, %v", agreement,
					*result.Models[1].Agreement, 100*classes.Accuracy(answers, images), 100*classes.Accuracy(original[c.model], images), zeros, took)
				if agreement < floor || zeros < 100*c.rate-2 {
					t.Errorf("want an agreement of %g, and zeros within two points of the rate", floor)
				}
			})
		}
	}
}

func amazonToWebcam(t *testing.T, o gwp.Options) (worst float64) {
	orttest.Library(t)
	o.Source, o.Target = testenv.SharedData(t, "office31", "amazon"), testenv.SharedData(t, "office31", "webcam")
	o.Eval = o.Target
	models := prune(t, o).Models
	t.Logf("top-1: %.1f at the start, %.1f sparse, %.1f dense again", *models[0].Top1, *models[1].Top1, *models[2].Top1)
	return min(*models[1].Top1, *models[2].Top1)
}

func TestAdaptingResNet(t *testing.T) {
	o := forFile(t, testenv.Exported(t, "resnet18.tv_in1k"))
	o.Steps = 128
	unstructured := amazonToWebcam(t, o)
	if unstructured < 80 {
		t.Error("want at least 80")
	}
	o.Pattern.Channel = true
	if amazonToWebcam(t, o) < unstructured-4 {
		t.Error("want removing channels to come within 4 points")
	}
}

func TestAdaptingANetworkThatNeverHadBatchNorm(t *testing.T) {
	o := forFile(t, testenv.SharedData(t, "models", "winml_squeezenet_fp16.onnx"))
	o.Preprocess = "caffe"
	if amazonToWebcam(t, o) < 52.8+8 {
		t.Error("want a gain of 8 points over a head that knows only the source")
	}
}

func TestTheBareCommandIsNoWorseThanMagnitudePruning(t *testing.T) {
	for _, c := range [][3]string{
		{"zoo_mnist8", "unit", "mnist/test"},
		{"zoo_mnist_fp16", "unit", "mnist/test"},
		{"onnx2c_mnist_pytorch", "unit", "mnist/test"},
		{"ace_resnet20_cifar10", "imagenet", "cifar10"},
		{"onnc_resnet20", "imagenet", "cifar10"},
		{"cifar10_cnn_malhotra", "unit", "cifar10"},
		{"winml_squeezenet_fp16", "caffe", "imagenet-val"},
	} {
		t.Run(c[0], func(t *testing.T) {
			bare := forFile(t, testenv.SharedData(t, "models", c[0]+".onnx"))
			plain := forFile(t, bare.Model)
			plain.Score, plain.Repair = mask.Magnitude, "none"
			var top1 [2]float64
			for i, o := range []gwp.Options{bare, plain} {
				prune(t, o)
				// Pruning nothing is a way to evaluate, now with the right preprocessing.
				e := forFile(t, o.Output)
				e.Rate, e.Preprocess, e.Eval = 0, c[1], testenv.SharedData(t, c[2])
				if strings.HasPrefix(c[2], "imagenet") {
					e.Classes = testenv.SharedData(t, "imagenet-classes.txt")
				}
				top1[i] = *prune(t, e).Models[0].Top1
			}
			t.Logf("top-1: %.1f bare, %.1f by magnitude", top1[0], top1[1])
			if top1[0] < top1[1]-1.5 {
				t.Fail()
			}
		})
	}
}

// The two exporters share the work: one's files are pruned bare, and the other's trained.
func TestEveryFamilyPrunesAndTrains(t *testing.T) {
	for _, path := range must(filepath.Glob(filepath.Join(testenv.Zoo(t), "*.legacy.onnx"))) {
		name := strings.TrimSuffix(path, ".legacy.onnx")
		t.Run(filepath.Base(name), func(t *testing.T) {
			expectPruned(t, name+".onnx")
			expectNarrowedUnlessMixed(t, name+".onnx")
			o := adapting(t, 4)
			o.Model, o.Batch, o.Eval, o.Head, o.Files = path, 4, "", "keep", fewDigits()
			result, err := gwp.Prune(t.Context(), o)
			if classifies := !slices.Contains([]string{"unet", "yolo", "conv1d", "bert"}, filepath.Base(name)); !classifies {
				if err == nil {
					t.Error("it trained on labelled images, though it does not classify images")
				}
			} else if err != nil || !result.Verified || result.Models[2].PrunedZeros >= result.Models[1].PrunedZeros {
				t.Errorf("training gave %+v, %v", result, err)
			}
		})
	}
}

// Some of the families are too narrow, and ConvNeXt V2 normalises across the channels of every layer.
func expectNarrowedUnlessMixed(t *testing.T, path string) {
	o := forFile(t, path)
	o.Pattern.Channel, o.Score, o.Repair, o.Rate = true, mask.Magnitude, "none", 0.3
	result, err := gwp.Prune(t.Context(), o)
	if err != nil && !strings.Contains(err.Error(), "no filters") || err == nil && result.Models[1].Zeros <= result.Models[0].Zeros {
		t.Errorf("removing channels gave %+v, %v", result, err)
	}
}

func fewDigits() fs.FS {
	files := fstest.MapFS{}
	for _, path := range must(fs.Glob(fixtures.Digits(), "*/*/[0-9].png")) {
		files[path] = &fstest.MapFile{Data: must(fs.ReadFile(fixtures.Digits(), path))}
	}
	return files
}
