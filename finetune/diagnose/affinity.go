package diagnose

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// An affinity is the probability that two points are neighbours.
type affinity struct {
	i, j int32
	p    float64
}

// affinities lists each pair once, if either point is among the other's nearest.
func (d Distances) affinities(perplexity float64) (pairs []affinity) {
	count, places := min(len(d)-1, int(3*perplexity)+1), map[[2]int32]int{}
	for i, row := range d {
		neighbours := nearest(row, i, count)
		for k, p := range gaussian(row, neighbours, perplexity) {
			key := [2]int32{min(int32(i), neighbours[k]), max(int32(i), neighbours[k])}
			if _, ok := places[key]; !ok {
				places[key], pairs = len(pairs), append(pairs, affinity{i: key[0], j: key[1]})
			}
			pairs[places[key]].p += p / float64(2*len(d))
		}
	}
	return pairs
}

// nearest lists the places of a row's least values in rising order, leaving one out.
func nearest(row []float32, self, count int) (places []int32) {
	for j, distance := range row {
		if j == self || len(places) == count && distance >= row[places[count-1]] {
			continue
		}
		at, _ := slices.BinarySearchFunc(places, distance, func(k int32, x float32) int { return cmp.Compare(row[k], x) })
		places = slices.Insert(places[:min(len(places), count-1)], at, int32(j))
	}
	return places
}

// gaussian weighs the neighbours by a bell, whose width it bisects to give the perplexity.
func gaussian(row []float32, neighbours []int32, perplexity float64) []float64 {
	p := make([]float64, len(neighbours))
	for low, high := -40.0, 40.0; high-low > 1e-4; {
		middle := (low + high) / 2
		precision, meanExponent := math.Exp(middle), 0.0
		for k, j := range neighbours {
			exponent := precision * float64(row[j]-row[neighbours[0]])
			p[k] = math.Exp(-exponent)
			meanExponent += p[k] * exponent
		}
		sum := floats.Sum(p)
		floats.Scale(1/sum, p)
		if entropy := math.Log(sum) + meanExponent/sum; entropy > math.Log(perplexity) {
			low = middle
		} else {
			high = middle
		}
	}
	return p
}
