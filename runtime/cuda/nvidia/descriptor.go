package nvidia

// cuDNN's backend is a web of descriptors, each a set of typed attributes.

// Kinds of descriptor.
const (
	kindConvolution    = 1
	kindEngine         = 2
	kindConfig         = 3
	kindHeuristics     = 4
	kindPlan           = 5
	kindForward        = 10
	kindBackwardFilter = 11
	kindBackwardData   = 12
	kindOperationGraph = 15
	kindVariantPack    = 16
	kindTensor         = 17
)

// Types of attribute.
const (
	typeHandle          = 0
	typeDataType        = 1
	typeInt64           = 3
	typeFloat           = 4
	typePointer         = 6
	typeConvolutionMode = 7
	typeHeuristicsMode  = 8
	typeNumericalNote   = 11
	typeDescriptor      = 15
	typeBehaviourNote   = 19
)

// Names of attributes.
const (
	convolutionComputeType = 100
	convolutionMode        = 101
	convolutionDilations   = 102
	convolutionStrides     = 103
	convolutionAfter       = 104
	convolutionBefore      = 105
	convolutionRank        = 106
	heuristicsMode         = 200
	heuristicsGraph        = 201
	heuristicsResults      = 202
	configEngine           = 300
	planHandle             = 400
	planConfig             = 401
	planWorkspace          = 402
	graphHandle            = 800
	graphOperations        = 801
	tensorAlignment        = 900
	tensorType             = 901
	tensorDimensions       = 902
	tensorStrides          = 903
	tensorID               = 906
	packIDs                = 1000
	packPointers           = 1001
	packWorkspace          = 1003
	engineIndex            = 1301
	engineNumericalNotes   = 1303
	engineBehaviourNotes   = 1305
)

type attribute struct {
	name, kind, count int
	values            any
}

func with[T any](name, kind int, values ...T) attribute {
	return attribute{name, kind, len(values), values}
}

func (g *gpu) blank(kind int) (h handle) {
	g.cudnn.must("cudnnBackendCreateDescriptor", kind, &h)
	return h
}

func (g *gpu) destroy(descriptors ...handle) {
	for _, h := range descriptors {
		g.cudnn.try("cudnnBackendDestroyDescriptor", h)
	}
}

func (g *gpu) describe(kind int, attributes ...attribute) handle {
	h := g.blank(kind)
	for _, a := range attributes {
		g.cudnn.must("cudnnBackendSetAttribute", h, a.name, a.kind, a.count, a.values)
	}
	g.cudnn.must("cudnnBackendFinalize", h)
	return h
}

// read fills values with an attribute, and returns the part that it filled.
func read[T any](g *gpu, h handle, name, kind int, values ...T) []T {
	var count int
	g.cudnn.must("cudnnBackendGetAttribute", h, name, kind, len(values), &count, values)
	return values[:min(count, len(values))]
}
