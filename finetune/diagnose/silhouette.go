package diagnose

import (
	"math"
	"slices"
)

// Silhouette says how well the classes form clusters, from -1 to 1 (Rousseeuw, 1987).
// Points with a negative label are left out. With under two classes it is 0.
func (d Distances) Silhouette(labels []int) float64 {
	sizes, labelled := make([]float64, slices.Max(labels)+1), 0.0
	for _, class := range labels {
		if class >= 0 {
			sizes[class]++
			labelled++
		}
	}
	silhouette, sums := 0.0, make([]float64, len(sizes))
	for i, own := range labels {
		if own < 0 || sizes[own] == 1 || sizes[own] == labelled {
			continue
		}
		clear(sums)
		for j, class := range labels {
			if class >= 0 {
				sums[class] += math.Sqrt(float64(d[i][j]))
			}
		}
		within, nearest := sums[own]/(sizes[own]-1), math.Inf(1)
		for class, size := range sizes {
			if class != own && size > 0 {
				nearest = min(nearest, sums[class]/size)
			}
		}
		if within != nearest {
			silhouette += (nearest - within) / max(within, nearest) / labelled
		}
	}
	return silhouette
}
