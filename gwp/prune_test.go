package gwp_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/fixtures"
	"github.com/onnx-gwp/onnx-gwp/gwp"
	"github.com/onnx-gwp/onnx-gwp/gwp/mask"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// forFile has the defaults, but writes to a new folder.
func forFile(t *testing.T, path string) gwp.Options {
	o := gwp.Defaults(path)
	o.Output = filepath.Join(t.TempDir(), "out.onnx")
	return o
}

func forBytes(t *testing.T, model []byte) gwp.Options {
	path := filepath.Join(t.TempDir(), "model.onnx")
	must(0, os.WriteFile(path, model, 0o644))
	o := forFile(t, path)
	o.Files = fixtures.Digits()
	return o
}

func adapting(t *testing.T, steps int) gwp.Options {
	o := forBytes(t, fixtures.Model)
	o.Source, o.Target, o.Eval, o.Steps = "plain", "cluttered", "cluttered-test", steps
	return o
}

func prune(t *testing.T, o gwp.Options) *gwp.Result {
	t.Helper()
	result, err := gwp.Prune(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAdaptationBeatsTheStartAndTheSourceAlone(t *testing.T) {
	accuracy := map[string]float64{}
	for _, method := range []adapt.Method{adapt.MI, adapt.DANN, adapt.None} {
		o := adapting(t, 128)
		o.Method = method
		models := prune(t, o).Models
		start, sparse, redense := models[0], models[1], models[2]
		if sparse.PrunedZeros != 50 || redense.PrunedZeros > 10 {
			t.Errorf("%s: %g%% zeros, and %g%% after regrowth", method.Name, sparse.PrunedZeros, redense.PrunedZeros)
		}
		accuracy["start"], accuracy[method.Name] = *start.Top1, min(*sparse.Top1, *redense.Top1)
	}
	if baseline := max(accuracy["start"], accuracy["none"]); accuracy["mi"] < baseline+10 || accuracy["dann"] < baseline+5 {
		t.Error(accuracy)
	}
}

// shuffled is the digits, with the target's images moved to other class folders under other names.
func shuffled() fs.FS {
	files := fstest.MapFS{}
	for i, path := range must(fs.Glob(fixtures.Digits(), "*/*/*")) {
		data := must(fs.ReadFile(fixtures.Digits(), path))
		if strings.HasPrefix(path, "cluttered/") {
			path = fmt.Sprintf("cluttered/%d/%d.png", i*7%10, i*31%1009)
		}
		files[path] = &fstest.MapFile{Data: data}
	}
	return files
}

func TestOnlyTheSeedChangesTheBytes(t *testing.T) {
	for _, c := range [][2]string{{"plain", "auto"}, {"plain", "new"}, {"", "auto"}} {
		source, head := c[0], c[1]
		written := func(change func(*gwp.Options)) (files []byte) {
			o := adapting(t, 8)
			o.Source, o.Threads, o.Head = source, 2, head
			change(&o)
			for _, m := range prune(t, o).Models[1:] {
				files = append(files, must(os.ReadFile(m.Path))...)
			}
			return files
		}
		want := written(func(*gwp.Options) {})
		for name, change := range map[string]func(*gwp.Options){
			"one thread":      func(o *gwp.Options) { o.Threads = 1 },
			"five threads":    func(o *gwp.Options) { o.Threads = 5 },
			"shuffled labels": func(o *gwp.Options) { o.Files = shuffled() },
			"no evaluation":   func(o *gwp.Options) { o.Eval = "" },
		} {
			if !bytes.Equal(written(change), want) {
				t.Errorf("source %q, head %s: %s changed the result", source, head, name)
			}
		}
		if bytes.Equal(written(func(o *gwp.Options) { o.Seed = 1 })[:len(want)/2], want[:len(want)/2]) {
			t.Errorf("source %q: the seed changed nothing", source)
		}
	}
}

func TestTheControlAndNoRegrowthWriteOneModel(t *testing.T) {
	o := adapting(t, 8)
	o.Rate = 0
	if models := prune(t, o).Models; len(models) != 2 || models[1].Name != "dense" || models[1].Zeros > 1 {
		t.Errorf("rate 0 gave %+v", models[1:])
	}
	o.Rate, o.Regrow = 0.75, "none"
	if models := prune(t, o).Models; len(models) != 2 || models[1].PrunedZeros != 75 {
		t.Errorf("no regrowth gave %+v", models[1:])
	}
}

func TestRepairBeatsPlainMagnitudePruning(t *testing.T) {
	agreement := func(change func(*gwp.Options)) float64 {
		o := forBytes(t, fixtures.Model)
		o.Rate, o.Eval = 0.8, "plain"
		change(&o)
		sparse := prune(t, o).Models[1]
		if sparse.PrunedZeros < 79.9 || sparse.PrunedZeros > 80.1 {
			t.Errorf("%g%% zeros", sparse.PrunedZeros)
		}
		return *sparse.Agreement
	}
	plain := agreement(func(o *gwp.Options) { o.Score, o.Repair = mask.Magnitude, "none" })
	bare, calibrated := agreement(func(*gwp.Options) {}), agreement(func(o *gwp.Options) { o.Target = "plain" })
	if bare < plain+10 || calibrated < 95 {
		t.Errorf("agreement: %g by magnitude, %g with no data, %g with images", plain, bare, calibrated)
	}
}

func TestExcludedLayersKeepTheirWeights(t *testing.T) {
	o := forBytes(t, fixtures.Model)
	o.Exclude, o.Target = []string{"residual*"}, "plain"
	before, after := must(onnxio.Read(o.Model)).Layers(), must(onnxio.Read(prune(t, o).Models[1].Path)).Layers()
	for i, l := range before {
		same, name := slices.Equal(l.Weight.Data, after[i].Weight.Data), l.Weight.Name
		if strings.HasPrefix(name, "residual") && !same || strings.HasPrefix(name, "down") && same {
			t.Errorf("%s: unchanged is %v", name, same)
		}
	}
}

func TestAFailedRunLeavesTheEarlierOutput(t *testing.T) {
	o := adapting(t, 8)
	must(0, os.WriteFile(o.Output, []byte("earlier"), 0o644))
	interrupt(t, o, "Training sparse", 0)
	must(0, os.Remove(o.Output+".checkpoint"))
	o.LearningRate = 1e30
	if _, err := gwp.Prune(t.Context(), o); err == nil || !strings.Contains(err.Error(), "diverged") {
		t.Errorf("a diverging run gave %v", err)
	}
	if files := must(os.ReadDir(filepath.Dir(o.Output))); len(files) != 1 || string(must(os.ReadFile(o.Output))) != "earlier" {
		t.Errorf("the folder has %v", files)
	}
}

func Example() {
	options := gwp.Defaults("../fixtures/digits.onnx")
	options.Output, options.Rate = filepath.Join(os.TempDir(), "digits.pruned.onnx"), 0.6
	defer os.Remove(options.Output)
	result, err := gwp.Prune(context.Background(), options)
	if err != nil {
		panic(err)
	}
	fmt.Printf("%.0f%% zeros", result.Models[1].PrunedZeros)
	// Output: 60% zeros
}
