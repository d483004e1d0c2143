package diagnose

import (
	"context"
	"math/rand/v2"

	"github.com/onnx-gwp/onnx-gwp/progress"
)

// These are scikit-learn's defaults.
const (
	perplexity        = 30
	iterations        = 1000
	earlyIterations   = 250
	earlyExaggeration = 12
)

// TSNE lays the points out in a plane, where neighbours stay neighbours (van der
// Maaten and Hinton, 2008), with the approximations of van der Maaten (2014).
func (d Distances) TSNE(ctx context.Context, stage string, seed uint64) (Points, error) {
	l := newLayout(len(d), d.affinities(min(perplexity, max(1, float64(len(d)-1)/3))), seed)
	err := progress.Each(ctx, stage, iterations, func(i int) error {
		if i < earlyIterations {
			l.descend(earlyExaggeration, 0.5)
		} else {
			l.descend(1, 0.8)
		}
		return nil
	})
	plane := make(Points, len(d))
	for i, p := range l.places {
		plane[i] = []float32{float32(p[0]), float32(p[1])}
	}
	return plane, err
}

// A layout is the state of the gradient descent.
type layout struct {
	affinities                       []affinity
	places, velocity, gain, gradient [][2]float64

	tree   quadtree
	sorted [][2]float64 // the places, in the tree's order
}

func newLayout(count int, affinities []affinity, seed uint64) *layout {
	vectors := func() [][2]float64 { return make([][2]float64, count) }
	l := &layout{affinities: affinities, places: vectors(), velocity: vectors(), gain: vectors(), gradient: vectors(), sorted: vectors()}
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range count {
		l.places[i], l.gain[i] = [2]float64{1e-4 * random.NormFloat64(), 1e-4 * random.NormFloat64()}, [2]float64{1, 1}
	}
	return l
}

// descend takes one step. A coordinate's gain grows while it keeps its direction.
func (l *layout) descend(exaggeration, momentum float64) {
	l.differentiate(exaggeration)
	rate := max(200, float64(len(l.places))/earlyExaggeration)
	for i := range l.places {
		for axis, g := range l.gradient[i] {
			gain := max(0.01, 0.8*l.gain[i][axis])
			if g*l.velocity[i][axis] < 0 {
				gain = l.gain[i][axis] + 0.2
			}
			l.gain[i][axis], l.velocity[i][axis] = gain, momentum*l.velocity[i][axis]-rate*gain*g
			l.places[i][axis] += l.velocity[i][axis]
		}
	}
}

// differentiate finds a quarter of the gradient of the Kullback-Leibler divergence.
func (l *layout) differentiate(exaggeration float64) {
	copy(l.sorted, l.places)
	l.tree = l.tree[:0].grow(l.sorted)
	total := 0.0
	for i, p := range l.places {
		force, kernel := l.tree.repulsion(p)
		l.gradient[i], total = force, total+kernel-1 // less the point itself
	}
	for i, force := range l.gradient {
		l.gradient[i] = [2]float64{-force[0] / total, -force[1] / total}
	}
	for _, a := range l.affinities {
		from, to := &l.places[a.i], &l.places[a.j]
		dx, dy := from[0]-to[0], from[1]-to[1]
		pull := exaggeration * a.p / (1 + dx*dx + dy*dy)
		l.gradient[a.i][0] += pull * dx
		l.gradient[a.i][1] += pull * dy
		l.gradient[a.j][0] -= pull * dx
		l.gradient[a.j][1] -= pull * dy
	}
}
