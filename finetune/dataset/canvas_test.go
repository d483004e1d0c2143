package dataset

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/cudatest"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

func TestAGPUDrawsTheSameBytes(t *testing.T) {
	random, files := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	// The last is too large for a slot.
	for i, side := range []int{1, 9, 30, 77, 150, 500} {
		files[fmt.Sprint(i, ".png")] = encodePNG(noiseImage(random, side, side+3*i))
	}
	set := mustOpen(t, writeFiles(t, files))
	cudatest.OnEachGPU(t, func(t *testing.T, gpu *cuda.GPU) {
		e := cuda.Engine{GPU: gpu, Precision: engine.FP32}
		for name, format := range map[string]Format{
			"imagenet": {Height: 24, Width: 20, Channels: 3},
			"caffe":    {Height: 7, Width: 33, Channels: 3, ChannelsLast: true},
			"unit":     {Height: 16, Width: 16, Channels: 1},
		} {
			format.Preprocessing, _ = NamedPreprocessing(name, format.Channels)
			input := graph.Input("images", 5, format.Size())
			program, err := e.Compile(input)
			if err != nil {
				t.Fatal(err)
			}
			defer program.Close()
			for _, augment := range []Augmentation{Photo, Light} {
				onHost, onGPU := NewStream(set, format, augment, 4, 1), NewStreamFor(e, set, format, augment, 4, 1)
				defer onHost.Close()
				defer onGPU.Close()
				for batch := range 4 {
					onHost.Skip(batch % 2)
					onGPU.Skip(batch % 2)
					want := make([]float32, input.Size())
					_, hostErr := onHost.Next(want[format.Size():])
					_, gpuErr := onGPU.Feed(program, input, 1)
					checkEqual(t, []error{hostErr, gpuErr, program.Run()}, make([]error, 3))
					if !slices.Equal(program.Output(0), want) {
						t.Errorf("%s, %s: batch %d differs", name, augment, batch)
					}
				}
			}
		}
	})
}
