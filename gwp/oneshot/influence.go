package oneshot

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// An influence says how far the rows of a layer's product move the model's
// outputs. They can differ a hundredfold: a transformer's class token is one row
// in hundreds, and in the last block the only one that counts.
type influence struct {
	batches   [][]float32 // each row's squared gradient, in the batches that were scored
	positions []float32   // the sum of those over examples, for each position in one
	total     float32
}

func (f *influence) add(squares []float32, examples int) {
	if f.positions == nil {
		f.positions = make([]float32, max(1, len(squares)/examples))
	}
	f.batches = append(f.batches, slices.Clone(squares))
	for row, square := range squares {
		f.positions[row%len(f.positions)] += square
		f.total += square
	}
}

// weight is about 1 on average, and 1 for every row if nothing was measured.
func (f *influence) weight(batch, row int) float32 {
	if f.total == 0 {
		return 1
	}
	weight := f.positions[row%len(f.positions)] / f.total * float32(len(f.positions))
	if batch < len(f.batches) {
		// A row's own gradient is of one random projection, so it is only half believed.
		weight += 0.5 * (f.batches[batch][row]/f.total*float32(len(f.batches)*len(f.batches[batch])) - weight)
	}
	return weight + 0.1 // No row is ruled out on so few examples.
}

// A drawnRow counts in a fit with its weight.
type drawnRow struct {
	index            int
	weight, priority float32
}

// draw picks count of a batch's rows by priority sampling: the heavy rows for
// certain, and light ones by chance, which then also stand for those left out.
func (f *influence) draw(batch, rows, count int, random *rand.Rand) []drawnRow {
	all := make([]drawnRow, rows+1) // The last has no priority, and is the threshold if all are drawn.
	for row := range rows {
		weight := f.weight(batch, row)
		all[row] = drawnRow{row, weight, weight / (1 - random.Float32())}
	}
	slices.SortFunc(all, func(a, b drawnRow) int { return cmp.Compare(b.priority, a.priority) })
	for i := range count {
		all[i].weight = max(all[i].weight, all[count].priority)
	}
	return all[:count]
}
