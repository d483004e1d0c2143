package oneshot

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestHeavyRowsAreAlwaysDrawnAndTheRestKeepTheirShare(t *testing.T) {
	const rows, draws = 10, 4000
	var f influence
	f.add([]float32{100, 0, 0, 0, 0, 100, 0, 0, 0, 0}, 2)
	random, totals, heavy := rand.New(rand.NewPCG(0, 0)), make([]float32, rows), 0
	for range draws {
		for _, row := range f.draw(1, rows, 6, random) {
			if totals[row.index] += row.weight / draws; row.index%5 == 0 {
				heavy++
			}
		}
	}
	for row, total := range totals {
		if want := f.weight(1, row); math.Abs(float64(total/want-1)) > 0.1 {
			t.Errorf("row %d counts %g on average, want %g", row, total, want)
		}
	}
	if heavy != 2*draws {
		t.Errorf("the two heavy rows were drawn %d times in %d", heavy, draws)
	}
}
