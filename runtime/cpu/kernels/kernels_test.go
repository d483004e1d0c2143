package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu/kernels/winograd"
)

// A trial draws the arguments of one call.
type trial struct {
	*testing.T
	*rand.Rand
	set *Set
}

func (t trial) size(most int) int { return 1 + t.IntN(most) }

func (t trial) floats(count int) []float32 {
	data := guarded(t, count)
	for i := range data {
		data[i] = float32(t.NormFloat64())
		if t.IntN(4) == 0 {
			data[i] = float32(t.IntN(3) - 1) // for ties and zeros
		}
	}
	return data
}

// matrix has gaps between its rows, and ends at its last element.
func (t trial) matrix(rows, columns int) Matrix {
	pitch := columns + t.IntN(2)*t.IntN(5)
	return Rows(t.floats((rows-1)*pitch+columns), pitch)
}

func (t trial) finish(columns int) Finish {
	return Finish{[][]float32{nil, t.floats(columns)}[t.IntN(2)], []*After{nil, {1, 0, -1, 2}}[t.IntN(2)]}
}

// firstDifference is -1 if there is none. go-cmp would take most of an emulated run.
func firstDifference(want, got []float32, share, margin float64) int {
	for i := range want {
		x, y := float64(want[i]), float64(got[i])
		if x != y && !(math.IsNaN(x) && math.IsNaN(y)) && !(math.Abs(x-y) <= max(margin, share*min(math.Abs(x), math.Abs(y)))) {
			return i
		}
	}
	return -1
}

// againstTwins runs random calls with each vector set and in plain Go. draw
// returns the memory that the call writes to, whose gaps must stay as they were.
func againstTwins(t *testing.T, draw func(trial) (written []float32, call func(*Set))) {
	for _, set := range vectorSets() {
		t.Run(set.Name, func(t *testing.T) {
			for seed := range uint64(300) {
				written, call := draw(trial{t, rand.New(rand.NewPCG(seed, 0)), set})
				before := slices.Clone(written)
				call(Plain)
				want := slices.Clone(written)
				copy(written, before)
				call(set)
				if i := firstDifference(want, written, 2e-6, 2e-5); i >= 0 {
					t.Fatalf("seed %d, element %d: got %g, want %g", seed, i, written[i], want[i])
				}
			}
		})
	}
}

func TestMultiply(t *testing.T) {
	againstTwins(t, func(t trial) ([]float32, func(*Set)) {
		p := &Product{Rows: t.size(14), Columns: t.size(140), Depth: t.size(19), Accumulate: t.IntN(2) == 0, Ahead: &Prefetch{}}
		p.Finish = t.finish(p.Columns)
		p.C, p.A, p.B = t.matrix(p.Rows, p.Columns), t.matrix(p.Rows, p.Depth), t.matrix(p.Depth, (p.Columns+15)&^15)
		if t.IntN(2) == 0 {
			p.A = t.matrix(p.Depth, p.Rows).T()
		}
		return p.C.Data, func(s *Set) {
			p.Ahead.Add(p.A, p.Rows, p.Depth)
			s.Multiply(p)
		}
	})
}

func TestPairedProductsAreThoseOfRoundedFactors(t *testing.T) {
	// Eight significant bits, with ties to even.
	rounded := func(m Matrix) Matrix {
		m.Data = slices.Clone(m.Data)
		for i, x := range m.Data {
			fraction, exponent := math.Frexp(float64(x))
			m.Data[i] = float32(math.Ldexp(math.RoundToEven(256*fraction), exponent-8))
		}
		return m
	}
	for _, set := range Available() {
		if !set.BF16 {
			continue
		}
		for seed := range uint64(200) {
			t := trial{t, rand.New(rand.NewPCG(seed, 0)), set}
			p := Product{Rows: t.size(14), Columns: t.size(140), Depth: t.size(70), Accumulate: t.IntN(2) == 0}
			p.C, p.A, p.B = t.matrix(p.Rows, p.Columns), t.matrix(p.Rows, p.Depth), t.matrix(p.Depth, (p.Columns+15)&^15)
			if t.IntN(2) == 0 {
				p.A = t.matrix(p.Depth, p.Rows).T()
			}
			p.B.Data[0] = 1 + 1.0/256 // a tie
			want := p
			want.C.Data, want.A, want.B = slices.Clone(p.C.Data), rounded(p.A), rounded(p.B)
			Plain.Multiply(&want)

			set.PairRows(p.Depth, p.Rows, p.A.T(), p.A.T())
			set.PairRows(p.Depth, p.Columns, p.B, p.B)
			p.Depth, p.Paired = Pairs(p.Depth), true
			set.Multiply(&p)
			if i := firstDifference(want.C.Data, p.C.Data, 2e-6, 2e-5); i >= 0 {
				t.Fatalf("%v, seed %d, element %d: got %g, want %g", set, seed, i, p.C.Data[i], want.C.Data[i])
			}
		}
	}
}

func TestMap(t *testing.T) {
	againstTwins(t, func(t trial) ([]float32, func(*Set)) {
		f, rows, columns := Formula(t.IntN(int(Pair))), t.size(4), t.size(90)
		operand := func() Matrix {
			return []Matrix{t.matrix(rows, columns), {t.floats(columns), 0, 1}, {t.floats(rows), 1, 0}, {t.floats(1), 0, 0}}[t.IntN(4)]
		}
		dst := t.matrix(rows, columns)
		operands := []Matrix{operand(), operand(), operand()}
		if t.IntN(3) == 0 {
			operands[0] = dst
		}
		after := []*After{nil, {0.5, 0.25, -0.5, 1}}[t.IntN(2)]
		return dst.Data, func(s *Set) { s.MapThen(f, after, rows, columns, dst, operands...) }
	})
}

func TestFunctionsOverTheirWholeRange(t *testing.T) {
	x := []float32{float32(math.Inf(-1)), float32(math.Inf(1)), float32(math.NaN()), -1e30, 1e30}
	for v := float32(-100); v < 88; v += 0.013 {
		x = append(x, v)
	}
	for _, set := range vectorSets() {
		for f, margin := range map[Formula]float64{Exp: 2e-38, Sigmoid: 2e-38, Tanh: 3e-7, Erf: 6e-7} {
			want, got := make([]float32, len(x)), make([]float32, len(x))
			Plain.Map(f, 1, len(x), Rows(want, 0), Rows(x, 0))
			set.Map(f, 1, len(x), Rows(got, 0), Rows(x, 0))
			if i := firstDifference(want, got, 5e-7, margin); i >= 0 {
				t.Errorf("%v, formula %d of %g: got %g, want %g", set, f, x[i], got[i], want[i])
			}
		}
	}
}

func TestFold(t *testing.T) {
	againstTwins(t, func(t trial) ([]float32, func(*Set)) {
		f, rows, columns := Fold(t.IntN(int(folds))), t.size(9), t.size(90)
		x, y := t.matrix(rows, columns), t.matrix(rows, columns)
		if f == Greatest {
			Plain.Map(Sub, rows, columns, x, x, Matrix{Data: []float32{9}}) // so that a stray zero would win
		}
		if t.IntN(2) == 0 {
			dst := t.floats(rows)
			return dst, func(s *Set) { s.FoldRows(f, rows, columns, dst, x, y) }
		}
		dst := t.floats(columns)
		return dst, func(s *Set) { s.FoldColumns(f, rows, columns, dst, x, y) }
	})
}

func TestCopy(t *testing.T) {
	againstTwins(t, func(t trial) ([]float32, func(*Set)) {
		sides := [][2]int{{30, 30}, {30, 80}, {7, 600}, {600, 7}}[t.IntN(4)]
		rows, columns := t.size(sides[0]), t.size(sides[1])
		layout := func() Matrix { return []Matrix{t.matrix(rows, columns), t.matrix(columns, rows).T()}[t.IntN(2)] }
		dst, src, scratch := layout(), layout(), t.floats(CopyScratch)
		return dst.Data, func(s *Set) { s.CopyThrough(scratch, rows, columns, dst, src) }
	})
}

func TestStencil(t *testing.T) {
	againstTwins(t, func(t trial) ([]float32, func(*Set)) {
		pixels, channels, taps := t.size(11), t.size(80), make([]Tap, t.size(5))
		width := []int{1, t.set.Lanes}[t.IntN(2)]
		channels = (channels + width - 1) / width * width
		for i := range taps {
			taps[i] = Tap{3 * i, i * width * channels}
		}
		dst, src, weights := t.matrix(pixels, channels), t.matrix(pixels, channels+3*len(taps)-3), t.floats(len(taps)*width*channels)
		finish := t.finish(channels)
		return dst.Data, func(s *Set) { s.Stencil(pixels, channels, width, dst, src, weights, taps, finish, nil) }
	})
}

func TestStencilGradient(t *testing.T) {
	againstTwins(t, func(t trial) ([]float32, func(*Set)) {
		pixels, width := t.size(11), t.set.Lanes
		channels := width * t.size(5)
		sums, src, gradient := t.floats(width*channels), t.matrix(pixels, channels), t.matrix(pixels, channels)
		return sums, func(s *Set) { s.StencilGradient(pixels, channels, width, sums, src, gradient) }
	})
}

func TestMultiplySparse(t *testing.T) {
	againstTwins(t, func(t trial) ([]float32, func(*Set)) {
		width, depth, filters, accumulate := t.set.Lanes*t.size(SparseVectors), t.size(9), t.size(9), t.IntN(2) == 0
		rows := make([][]Term, filters)
		for i := range rows {
			for range t.IntN(6) {
				rows[i] = append(rows[i], NewTerm(t.IntN(depth)*width, float32(t.NormFloat64())))
			}
		}
		m, sums, panel := NewSparse(rows, width), t.floats(filters*width), t.floats(depth*width)
		return sums, func(s *Set) { s.MultiplySparse(sums, m, panel, width, accumulate) }
	})
}

func (t trial) patch(side, channels int, clipped bool) *Patch {
	top, bottom, left, right := 0, side, 0, side
	if clipped {
		top, bottom, left, right = t.IntN(2), side-t.IntN(3), t.IntN(2), side-t.IntN(3)
	}
	row := (right - left) * channels
	return &Patch{t.floats((bottom - top) * row), -top*row - left*channels, row, channels, Rectangle(top, bottom, left, right)}
}

func TestTransform(t *testing.T) {
	againstTwins(t, func(t trial) ([]float32, func(*Set)) {
		transform, channels := winograd.Transforms[t.IntN(len(winograd.Transforms))], t.size(40)
		dst := t.patch(len(transform.Matrix()), channels, transform == winograd.Output)
		src := t.patch(len(transform.Matrix()[0]), channels, transform.ReadsImage())
		Plain.Map(Mul, 1, len(src.Data), Rows(src.Data, 0), Rows(src.Data, 0), Matrix{Data: []float32{0.25}})
		return dst.Data, func(s *Set) { s.Transform(transform, channels, dst, src) }
	})
}

func TestKernelsCanBeChosen(t *testing.T) {
	t.Setenv("ONNX_GWP_KERNELS", "go")
	if set, err := Default(); set != Plain {
		t.Errorf("got %v, %v; want the plain set", set, err)
	}
	t.Setenv("ONNX_GWP_KERNELS", "mmx")
	if set, err := Default(); err == nil {
		t.Errorf("got %v for an unknown name", set)
	}
}

func BenchmarkMultiply(b *testing.B) {
	for _, set := range vectorSets() {
		for _, size := range [][3]int{{6, 16, 256}, {48, 256, 64}, {48, 128, 128}, {48, 128, 384}, {24, 64, 64}} {
			p := &Product{Rows: size[0], Columns: size[1], Depth: size[2]}
			matrix := func(rows, pitch int) Matrix { return Rows(guarded(b, rows*pitch), pitch) }
			p.C, p.A, p.B = matrix(p.Rows, p.Columns), matrix(p.Rows, p.Depth), matrix(p.Depth, p.Columns|16)
			clear(p.A.Data)
			clear(p.B.Data)
			b.Run(fmt.Sprint(set, size), func(b *testing.B) {
				for b.Loop() {
					set.Multiply(p)
				}
				b.ReportMetric(2*float64(p.Rows*p.Columns*p.Depth*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOPS")
			})
		}
	}
}
