// Package mask decides which weights of a layer to keep. All its arrays are in
// the canonical order of [onnxio.Layer]: filter, channel, tap.
package mask

import (
	"hash/fnv"
	"math"
	"math/rand/v2"

	"github.com/onnx-gwp/onnx-gwp/onnxio"
)

// A Score ranks weights. The lowest are pruned.
type Score string

// The scores.
const (
	// GWP is |weight| times a smoothed size of its gradient. A feature that the
	// images at hand do not excite has no gradient, and would otherwise lose all
	// its weights. Every filter loses the same share.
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
	// Squares is the sum of each weight's squared gradients, if the score needs them.
	Squares []float32
}

// A Rule turns a target's weights into a mask.
type Rule struct {
	Score   Score
	Pattern Pattern
	Seed    uint64
}

func (r Rule) scores(t *Target, weights []float32) []float32 {
	scores := make([]float32, len(weights))
	var score func(i int, magnitude float32) float32
	switch r.Score {
	case GWP:
		sizes := t.smoothedGradient()
		score = func(i int, magnitude float32) float32 { return magnitude * sizes[i%len(sizes)] }
	case GWPBatch:
		score = func(i int, magnitude float32) float32 { return magnitude * sqrt(t.Squares[i]) }
	case Gradient:
		score = func(i int, _ float32) float32 { return t.Squares[i] }
	case Random:
		name := fnv.New64()
		name.Write([]byte(t.Name))
		random := rand.New(rand.NewPCG(r.Seed, name.Sum64()))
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
	sizes, mean := make([]float32, t.Channels*t.Taps), 0.0
	for i, square := range t.Squares {
		sizes[i%len(sizes)] += square / float32(t.Filters)
		mean += float64(square) / float64(len(t.Squares))
	}
	for i := range sizes {
		sizes[i] = sqrt(sizes[i] + float32(mean) + 1e-30)
	}
	return sizes
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
