package gwp

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// The interval's ends are the shares from which the one seen lies 1.96 deviations away.
func TestWilsonsIntervalInvertsTheScoreTest(t *testing.T) {
	_, interval := wilson(81.0/263, 263)
	for _, end := range interval {
		p := end / 100
		if z := math.Abs(81.0/263-p) / math.Sqrt(p*(1-p)/263); math.Abs(z-1.96) > 1e-3 {
			t.Errorf("%g is %g deviations away", end, z)
		}
	}
}

func TestARareClassCountsInFullPerClass(t *testing.T) {
	a := newAccuracy([]int{0, 0, 4, 5}, []int{0, 0, 0, 2})
	if diff := cmp.Diff([]float64{50, 75, 100.0 / 3}, []float64{a.Top1, a.Top5, a.PerClass}, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		t.Error(diff)
	}
}

func TestTiesAndNaNsEarnNothing(t *testing.T) {
	nan := float32(math.NaN())
	got := []int{rank([]float32{1, 1, 1}, 0), rank([]float32{1, 1, 1}, 2), rank([]float32{nan, 0, 1}, 0)}
	if diff := cmp.Diff([]int{0, 2, 2}, got); diff != "" {
		t.Error(diff)
	}
}
