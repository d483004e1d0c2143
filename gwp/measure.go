package gwp

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"

	"github.com/onnx-gwp/onnx-gwp/finetune"
	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/progress"
)

// measureStart measures the model before any pruning. If it was changed, by a new
// head, its file no longer stands for it.
func (j *job) measureStart(ctx context.Context, changed bool) error {
	m := &Model{Name: "start", Path: j.Options.Model}
	if err := j.measure(ctx, m, j.model.Files(), !changed); err != nil {
		return err
	}
	if e := j.exam; m.Top1 != nil && !j.drawsHead() && !finetune.AboveChance(*m.Top1/100, e.start.top, e.classes, e.labelled) {
		progress.Note(ctx, "The model starts at chance (%.1f%%), which points to wrong classes or preprocessing: see --classes and --preprocess.", *m.Top1)
	}
	return nil
}

// write saves the model as its variables stand, and measures the file.
func (j *job) write(ctx context.Context, name, path string) error {
	if err := j.writeRecord(name); err != nil {
		return err
	}
	j.model.Round()
	model, err := j.narrowed(name)
	if err != nil {
		return err
	} else if j.silent {
		return j.measure(ctx, &Model{Name: name}, nil, false)
	}
	write := model.Write
	if j.StoreSparse {
		write = model.WriteSparse
	}
	files, err := write(path)
	if err != nil {
		return err
	}
	return j.measure(ctx, &Model{Name: name, Path: path}, files, true)
}

func (j *job) measure(ctx context.Context, m *Model, files []string, onDisk bool) error {
	if layers := j.countZeros(m); m.Name != "redense" {
		j.result.Layers = layers
	}
	j.result.Models = append(j.result.Models, m)
	var both errgroup.Group
	both.Go(func() error { return measureFiles(m, files) })
	err := j.examine(ctx, m, onDisk)
	if sizeErr := both.Wait(); err == nil {
		return sizeErr
	}
	return err
}

func (j *job) examine(ctx context.Context, m *Model, onDisk bool) error {
	e := j.exam
	if e == nil {
		j.reporter.observe(ctx, m.Name, nil)
		return j.checkLoads(m.Path)
	}
	native, err := newNativeRunner(j.Engine, j.model, e.shapes...)
	if err != nil {
		return err
	}
	defer native.Close()
	var r runner = native
	j.result.Engine = "the native engine"
	if j.runtime != nil && onDisk {
		if r, err = newORTRunner(j.runtime, m.Path, j.Threads); err != nil {
			return fmt.Errorf("onnxruntime cannot load %s: %w", m.Path, err)
		}
		defer r.Close()
		if err := j.verify(m.Path, native, r); err != nil {
			return err
		}
		j.result.Engine, j.result.Verified = j.runtime.String(), true
	} else if j.channels != nil && onDisk {
		// The file has other shapes than the variables, so it is measured itself.
		file, err := j.openNatively(m.Path)
		if err != nil {
			return err
		}
		defer file.Close()
		r = file
	}
	a, err := e.sit(ctx, "Measuring "+m.Name, r)
	if err != nil {
		return err
	}
	m.Features = j.reporter.observe(ctx, m.Name, a.top)

	percent := func(share float64) *float64 { return new(100 * share) }
	if e.labelled != nil {
		m.Top1 = percent(e.classes.Accuracy(a.top, e.labelled))
		_, byClass := accuracyByClass(e.labelled, e.classes, a.top)
		m.PerClass = new(stat.Mean(byClass, nil))
	}
	if m.Variety, err = j.variety(ctx); err != nil {
		return err
	}
	switch {
	case e.start == nil:
		e.start = a
	case j.source != nil: // training is meant to change the answers
	case finetune.Logits(native.network) != nil:
		m.Agreement = percent(a.agreement(e.start))
	default:
		m.OutputError = percent(relativeError(a.outputs, e.start.outputs))
	}
	return nil
}

func (j *job) openNatively(path string) (*nativeRunner, error) {
	model, err := onnxio.Read(path)
	if err != nil {
		return nil, err
	}
	return newNativeRunner(j.Engine, model, j.exam.shapes...)
}

// checkLoads is all the checking there is for a model that is not run.
func (j *job) checkLoads(path string) error {
	if j.runtime == nil {
		return nil
	}
	r, err := newORTRunner(j.runtime, path, j.Threads)
	if err != nil {
		return fmt.Errorf("onnxruntime cannot load %s: %w", path, err)
	}
	r.Close()
	return nil
}

// verify compares the file in onnxruntime with the variables in the native engine.
func (j *job) verify(path string, native, file runner) error {
	// onnxruntime may compute a float16 model in float16.
	const tolerance, batches = 0.02, 4
	var got, want [][]float32
	for b, err := range j.exam.batches {
		if err != nil {
			return err
		}
		theirs, err := file.run(b.Tensors)
		if err != nil {
			return fmt.Errorf("onnxruntime cannot run %s: %w", path, err)
		}
		ours, err := native.run(b.Tensors)
		if err != nil {
			return err
		}
		if got, want = append(got, slices.Concat(ours...)), append(want, slices.Concat(theirs...)); len(got) == batches {
			break
		}
	}
	if len(got[0]) != len(want[0]) || !(relativeError(got, want) <= tolerance) {
		return fmt.Errorf("onnxruntime and the native engine disagree on the outputs of %s, so do not use the result; please report this", path)
	}
	return nil
}

func measureFiles(m *Model, files []string) error {
	compressor, _ := gzip.NewWriterLevel((*counter)(&m.GzipBytes), gzip.BestSpeed)
	for _, path := range files {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		size, err := io.Copy(compressor, file)
		file.Close()
		if m.Bytes += size; err != nil {
			return err
		}
	}
	return compressor.Close()
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
