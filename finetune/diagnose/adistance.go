package diagnose

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
)

// Each fold is the 80/20 split of the usual recipe. Five of them halve its noise.
const folds = 5

// ADistance is the proxy A-distance 2(1 - 2ε) of Ben-David et al. (2007), where ε is the
// held-out error of a linear classifier of the domains: near 0 if they look alike,
// and 2 if they are always told apart. The larger domain is sampled down to the
// smaller, as otherwise always naming it would pass for skill.
func ADistance(source, target Points, seed uint64) (float64, error) {
	count, random := min(len(source), len(target)), rand.New(rand.NewPCG(seed, 0))
	if count < folds {
		return 0, fmt.Errorf("the A-distance needs %d points of each domain, not %d", folds, count)
	}
	var points Points // of the source at even places, and of the target at odd ones
	sources, targets := random.Perm(len(source)), random.Perm(len(target))
	for i := range count {
		points = append(points, source[sources[i]], target[targets[i]])
	}
	points, err := points.standardised()
	if err != nil {
		return 0, err
	}
	wrong := 0
	for fold := range folds {
		heldOut := func(i int) bool { return i/2%folds == fold }
		c := fitDomains(points, slices.DeleteFunc(random.Perm(len(points)), heldOut), random)
		for i, point := range points {
			if heldOut(i) && c.score(point) > 0 != (i%2 == 1) {
				wrong++
			}
		}
	}
	return 2 * (1 - 2*float64(wrong)/float64(len(points))), nil
}

type linearClassifier struct {
	weights blas32.Vector
	bias    float32
}

func vector(data []float32) blas32.Vector { return blas32.Vector{N: len(data), Inc: 1, Data: data} }

func (c linearClassifier) score(point []float32) float32 {
	return blas32.Dot(c.weights, vector(point)) + c.bias
}

// fitDomains is logistic regression by plain SGD, as long and as fast as in the
// Transfer Learning Library: ten passes, at 0.01 for the mean of two points.
func fitDomains(points Points, training []int, random *rand.Rand) linearClassifier {
	const passes, rate = 10, 0.01 / 2
	c := linearClassifier{weights: vector(make([]float32, len(points[0])))}
	for range passes {
		for _, k := range random.Perm(len(training)) {
			i := training[k]
			step := float32(rate * (float64(i%2) - 1/(1+math.Exp(-float64(c.score(points[i]))))))
			blas32.Axpy(step, vector(points[i]), c.weights)
			c.bias += step
		}
	}
	return c
}
