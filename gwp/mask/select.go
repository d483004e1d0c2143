package mask

import (
	"math"
	"slices"
)

// Mask is 1 for each weight to keep and 0 for each to prune. With a stage below
// one, it prunes only that share of what the target's rate asks for.
func (r Rule) Mask(t *Target, weights []float32, stage float64) []float32 {
	if r.Pattern.Channel {
		mask := make([]float32, len(weights))
		for i := range mask {
			if !t.removedInputs[i/t.Taps%t.Channels] {
				mask[i] = 1
			}
		}
		return mask
	}
	scores, rate := r.scores(t, weights), t.Rate*stage
	// The weights compete in sets, each of which loses its share.
	size, stride := len(scores), 1
	switch {
	case r.Pattern.M > 0:
		size, stride = r.Pattern.M, t.Taps
	case r.Score == GWP && t.filterFactors == nil:
		size = t.Channels * t.Taps
	}
	mask, set := make([]float32, len(scores)), make([]float32, size)
	prunedBy := func(sets int) int { return int(math.Round(float64(sets*size) * rate)) }
	for s := range len(scores) / size {
		first := s/stride*size*stride + s%stride
		for i := range set {
			set[i] = scores[first+i*stride]
		}
		threshold, ties := cutOff(set, prunedBy(s+1)-prunedBy(s))
		for i := first; i < first+size*stride; i += stride {
			if scores[i] == threshold && ties > 0 {
				ties--
			} else if scores[i] >= threshold {
				mask[i] = 1
			}
		}
	}
	return mask
}

// cutOff finds the count lowest scores: all below the threshold, and so many of
// those that equal it. It reorders the scores.
func cutOff(scores []float32, count int) (threshold float32, ties int) {
	if count == 0 {
		return 0, 0
	}
	for {
		threshold = scores[len(scores)/2]
		below, above := 0, len(scores)
		for i := 0; i < above; {
			switch x := scores[i]; {
			case x < threshold:
				scores[i], scores[below] = scores[below], x
				below, i = below+1, i+1
			case x > threshold:
				above--
				scores[i], scores[above] = scores[above], x
			default:
				i++
			}
		}
		switch {
		case count <= below:
			scores = scores[:below]
		case count > above:
			scores, count = scores[above:], count-above
		default:
			return threshold, count - below
		}
	}
}

// ShareOut sets the targets' rates by one threshold on all their scores, so that
// together they lose the given share. Scores hold only for small changes, and the
// harm grows faster than they say, so no layer's rate goes far above the whole's.
func (r Rule) ShareOut(targets []*Target, rate float64) {
	const (
		reach    = 0.3  // how much further a layer's rate may go towards 1
		distrust = 0.25 // the power of a layer's mean GWP score that is divided out
	)
	candidates, total := make([][]float32, len(targets)), 0
	for i, t := range targets {
		scores := r.scores(t, t.Canonical(t.Weight.Data))
		if r.Score == GWP {
			factor := float32(math.Pow(mean(scores), -distrust))
			for k := range scores {
				scores[k] *= factor
			}
		}
		// Partitioning leaves the lowest scores first.
		count := int(math.Ceil((rate + reach*(1-rate)) * float64(len(scores))))
		cutOff(scores, count)
		candidates[i], total = scores[:count], total+len(scores)
	}
	threshold, ties := cutOff(slices.Concat(candidates...), int(math.Round(rate*float64(total))))
	for i, t := range targets {
		pruned := 0
		for _, score := range candidates[i] {
			if score == threshold && ties > 0 {
				pruned, ties = pruned+1, ties-1
			} else if score < threshold {
				pruned++
			}
		}
		t.Rate = float64(pruned) / float64(t.Weight.Size())
	}
}
