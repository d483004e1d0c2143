// Package mask decides which weights of a layer to keep. All its arrays are in
// the canonical order of [onnxio.Layer]: filter, channel, tap.
package mask

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/onnx-gwp/onnx-gwp/onnxio"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

// A Score ranks weights. The lowest are pruned.
type Score string

// The scores.
const (
	// GWP is |weight| times a smoothed size of its gradient. A feature that the
	// images at hand do not excite has no gradient, and would otherwise lose all
	// its weights. Every filter loses the same share, but see [Target.WeighFilters].
	GWP Score = "gwp"
	// GWPBatch is |weight x gradient| of one batch, as the paper has it.
	GWPBatch  Score = "gwp-batch"
	Magnitude Score = "magnitude"
	Gradient  Score = "gradient"
	Random    Score = "random"
)

// Scores lists them all, the default first.
var Scores = []Score{GWP, GWPBatch, Magnitude, Gradient, Random}

// Batches is the number of batches whose squared gradients the score needs, given how many there are.
func (s Score) Batches(available int) int {
	return map[Score]int{GWP: available, GWPBatch: 1, Gradient: 1}[s]
}

// A Target is a layer to prune.
type Target struct {
	*onnxio.Layer
	Rate float64
	// Squares is the sum over batches of [Rule.Evidence] squared, if the score needs it.
	Squares []float32

	filterFactors []float32 // on the GWP scores, or nil
	removedInputs []bool    // as [Channels.Choose] left them
}

// A Rule turns a target's weights into a mask.
type Rule struct {
	Score   Score
	Pattern Pattern
	Seed    uint64
}

// Evidence is what the scores take from a batch: the gradient of a target's weights. For
// whole channels it is weight times gradient, summed over each input channel. That is the
// gradient of a gain on the channel, and TransTailor's criterion.
func (r Rule) Evidence(t *Target, gradient *graph.Node) *graph.Node {
	if r.Pattern.Channel {
		return t.SumByInput(graph.Mul(t.Weight, gradient))
	}
	return gradient
}

// NewSquares makes a variable to add up the squares of the evidence in.
func (r Rule) NewSquares(t *Target) *graph.Node {
	return graph.Variable("squares", graph.State, nil, r.Evidence(t, t.Weight).Shape...)
}

// Learn fills in a target's Squares from such a variable.
func (r Rule) Learn(t *Target, squares *graph.Node) {
	if t.Squares = squares.Data; !r.Pattern.Channel {
		t.Squares = t.Canonical(squares.Data)
	}
}

// inputScores are squares, so that those of several layers add up.
func (r Rule) inputScores(t *Target) []float64 {
	magnitudes, random, usual := t.inputMagnitudes(), r.random(t), mean(t.Squares)
	scores, typical := slices.Clone(magnitudes), stat.Mean(magnitudes, nil)+1e-30
	for i, magnitude := range magnitudes {
		switch r.Score {
		case GWP: // A channel that the examples leave silent is scored by its weights.
			scores[i] = float64(t.Squares[i]) + usual*magnitude/typical
		case GWPBatch:
			scores[i] = float64(t.Squares[i])
		case Gradient:
			scores[i] = float64(t.Squares[i]) / (magnitude + 1e-30)
		case Random:
			scores[i] = random.Float64()
		case Magnitude:
		}
	}
	return scores
}

// inputMagnitudes is the sum of the squared weights of each input channel.
func (t *Target) inputMagnitudes() []float64 {
	sums := make([]float64, t.Channels)
	for i, w := range t.Canonical(t.Weight.Data) {
		sums[i/t.Taps%t.Channels] += float64(w) * float64(w)
	}
	return sums
}

func (r Rule) random(t *Target) *rand.Rand {
	name := fnv.New64()
	name.Write([]byte(t.Name))
	return rand.New(rand.NewPCG(r.Seed, name.Sum64()))
}

func (r Rule) scores(t *Target, weights []float32) []float32 {
	scores := make([]float32, len(weights))
	var score func(i int, magnitude float32) float32
	switch r.Score {
	case GWP:
		sizes := t.smoothedGradient()
		score = func(i int, magnitude float32) float32 {
			if t.filterFactors != nil {
				magnitude *= t.filterFactors[i/len(sizes)]
			}
			return magnitude * sizes[i%len(sizes)]
		}
	case GWPBatch:
		score = func(i int, magnitude float32) float32 { return magnitude * sqrt(t.Squares[i]) }
	case Gradient:
		score = func(i int, _ float32) float32 { return t.Squares[i] }
	case Random:
		random := r.random(t)
		score = func(int, float32) float32 { return random.Float32() }
	default:
		score = func(_ int, magnitude float32) float32 { return magnitude }
	}
	for i, w := range weights {
		scores[i] = score(i, max(w, -w))
	}
	return scores
}

// smoothedGradient is the size of the gradient for each position in a filter: the
// root of the mean square over filters plus the mean square over the whole layer.
func (t *Target) smoothedGradient() []float32 {
	sizes, overall := make([]float32, t.Channels*t.Taps), float32(mean(t.Squares))
	for i, square := range t.Squares {
		sizes[i%len(sizes)] += square / float32(t.Filters)
	}
	for i := range sizes {
		sizes[i] = sqrt(sizes[i] + overall)
	}
	return sizes
}

// WeighFilters lets the target's filters compete on their GWP scores, so that those
// with more effect on the outputs lose a smaller share. A fused projection of
// queries, keys and values is one layer whose filters are far from equal.
func (t *Target) WeighFilters() {
	// These keep a filter with next to no gradient from losing everything.
	const floor, power = 0.25, 0.375
	scores, size := Rule{Score: GWP}.scores(t, t.Canonical(t.Weight.Data)), t.Channels*t.Taps
	means, effects := make([]float64, t.Filters), make([]float64, t.Filters)
	for f := range effects {
		means[f] = mean(scores[f*size:][:size])
		effects[f] = means[f] * means[f] * mean(t.Squares[f*size:][:size])
	}
	layerMean, usual := mean(scores), stat.Mean(effects, nil)
	for f, effect := range effects {
		t.filterFactors = append(t.filterFactors, float32(layerMean/max(means[f], 1e-6*layerMean)*math.Pow((effect/usual+floor)/(1+floor), power)))
	}
}

// mean is never quite 0, so that it can divide.
func mean(values []float32) float64 {
	sum := 0.0
	for _, x := range values {
		sum += float64(x)
	}
	return sum/float64(len(values)) + 1e-30
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
