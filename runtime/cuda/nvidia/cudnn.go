package nvidia

import (
	"fmt"
	"iter"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

const (
	dataFloat, dataBFloat16 int32 = 0, 9
	crossCorrelation        int32 = 1
	modeA, modeFallback     int32 = 3, 2
	noteTensorCore          int32 = 0
	noteNarrowsInputs       int32 = 1
	noteNarrowsSums         int32 = 2
	noteUnordered           int32 = 4
	noteCompilesAtRunTime   int32 = 0
	mostNotes, mostConfigs        = 16, 64
)

// An operation names the attributes of one direction of a convolution. Those of
// alpha, beta and the window follow each other from the first.
type operation struct {
	kind, first              int
	images, weights, outputs int
	// ids tell the tensors apart, in the order of a routine's arguments.
	ids []int64
}

const imagesID, weightsID, outputsID = 1, 2, 3

var operations = map[graph.Op]operation{
	graph.OpConv:               {kindForward, 700, 704, 703, 705, []int64{imagesID, weightsID, outputsID}},
	graph.OpConvTranspose:      {kindBackwardData, 706, 710, 709, 711, []int64{outputsID, weightsID, imagesID}},
	graph.OpConvWeightGradient: {kindBackwardFilter, 712, 716, 715, 717, []int64{imagesID, outputsID, weightsID}},
}

func (g *gpu) loadCUDNN(remedy string) {
	g.cudnn = library{load("libcudnn.so.9", "cuDNN 9", remedy), func(status int32) string {
		detail := make([]byte, 512)
		g.cudnn.result("cudnnGetLastErrorString", detail, len(detail))
		return text(g.cudnn.result("cudnnGetErrorString", status)) + " " + terminated(detail)
	}}
}

// Convolutions turns to the fallback engines only if the heuristics offer none that works.
func (g *gpu) Convolutions(c device.Convolution) iter.Seq2[device.Routine, error] {
	return func(yield func(device.Routine, error) bool) {
		var problem handle
		if err := g.do(func() { problem = g.operationGraph(c) }); err != nil {
			yield(nil, err)
			return
		}
		offered := false
		for _, mode := range []int32{modeA, modeFallback} {
			var configs []handle
			if err := g.do(func() { configs = g.configs(problem, mode) }); err != nil && !yield(nil, err) {
				return
			}
			for _, config := range configs {
				var r *routine
				err := g.do(func() { r = g.plan(config, c) })
				if offered = offered || r != nil; (r != nil || err != nil) && !yield(r, err) {
					return
				}
			}
			if offered {
				return
			}
		}
	}
}

func (g *gpu) operationGraph(c device.Convolution) handle {
	pair := func(name int, values [2]int) attribute { return with(name, typeInt64, values[:]...) }
	window := g.describe(kindConvolution,
		with(convolutionComputeType, typeDataType, dataFloat), with(convolutionMode, typeConvolutionMode, crossCorrelation),
		with(convolutionRank, typeInt64, 2), pair(convolutionBefore, c.Window.Before), pair(convolutionAfter, c.Window.After),
		pair(convolutionDilations, c.Window.Dilation), pair(convolutionStrides, c.Window.Stride))
	data := map[device.Type]int32{device.Float32: dataFloat, device.BFloat16: dataBFloat16}[device.Operands(c.Precision)]
	tensor := func(name, id int, shape graph.Shape) attribute {
		channelsFirst := []int{0, 3, 1, 2}
		return with(name, typeDescriptor, g.describe(kindTensor,
			with(tensorType, typeDataType, data), with(tensorDimensions, typeInt64, graph.Permuted(shape, channelsFirst)...),
			with(tensorStrides, typeInt64, graph.Permuted(shape.Strides(), channelsFirst)...),
			with(tensorID, typeInt64, id), with(tensorAlignment, typeInt64, 32)))
	}
	o := operations[c.Op]
	return g.describe(kindOperationGraph,
		with(graphOperations, typeDescriptor, g.describe(o.kind,
			tensor(o.images, imagesID, c.Images[:]), tensor(o.weights, weightsID, c.Weights[:]), tensor(o.outputs, outputsID, c.Outputs[:]),
			with(o.first+2, typeDescriptor, window), with(o.first, typeFloat, float32(1)), with(o.first+1, typeFloat, float32(0)))),
		with(graphHandle, typeHandle, g.lanes[0].cudnn))
}

func (g *gpu) configs(problem handle, mode int32) []handle {
	heuristics := g.describe(kindHeuristics, with(heuristicsGraph, typeDescriptor, problem), with(heuristicsMode, typeHeuristicsMode, mode))
	var count int
	g.cudnn.must("cudnnBackendGetAttribute", heuristics, heuristicsResults, typeDescriptor, 0, &count, nil)
	configs := make([]handle, min(count, mostConfigs))
	for i := range configs {
		configs[i] = g.blank(kindConfig)
	}
	return read(g, heuristics, heuristicsResults, typeDescriptor, configs...)
}

// plan returns nil for engines that are less exact than asked, whose sums have no
// fixed order, or that must be compiled first. Allowing them gains under 2% on ResNet-18.
func (g *gpu) plan(config handle, c device.Convolution) *routine {
	e := read(g, config, configEngine, typeDescriptor, g.blank(kindEngine))[0]
	defer g.destroy(e)
	notes := read(g, e, engineNumericalNotes, typeNumericalNote, make([]int32, mostNotes)...)
	behaviour := read(g, e, engineBehaviourNotes, typeBehaviourNote, make([]int32, mostNotes)...)
	banned := []int32{noteNarrowsInputs, noteNarrowsSums, noteUnordered}
	if c.Precision == engine.FP32 {
		banned = append(banned, noteTensorCore)
	}
	if slices.ContainsFunc(notes, func(note int32) bool { return slices.Contains(banned, note) }) || slices.Contains(behaviour, noteCompilesAtRunTime) {
		return nil
	}
	plan := g.describe(kindPlan, with(planHandle, typeHandle, g.lanes[0].cudnn), with(planConfig, typeDescriptor, config))
	return &routine{
		name:      fmt.Sprint("cuDNN ", read(g, e, engineIndex, typeInt64, 0)[0]),
		workspace: read(g, plan, planWorkspace, typeInt64, 0)[0],
		launch: func(s *stream, a []device.Pointer) {
			pack := g.describe(kindVariantPack, with(packPointers, typePointer, a[:3]...),
				with(packIDs, typeInt64, operations[c.Op].ids...), with(packWorkspace, typePointer, a[3]))
			defer g.destroy(pack)
			g.cudnn.must("cudnnBackendExecute", s.cudnn, plan, pack)
		},
	}
}
