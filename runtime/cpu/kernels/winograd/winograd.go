// Package winograd holds the matrices of F(4x4, 3x3), which convolves a 6x6
// patch with a 3x3 kernel in 36 multiplications instead of 144:
//
//	outputs = Output(Input(patch) * Weight(kernel))
//
// where each transform is x -> T x Tᵀ. The gradient of the kernel runs the same
// product backwards through the two transposed matrices.
package winograd

import "math"

// The sides of a block of outputs, of the kernel, and of the patch they need.
const (
	Block  = 4
	Kernel = 3
	Patch  = Block + Kernel - 1
	Planes = Patch * Patch
)

// A Transform names one of the matrices.
type Transform int

// The transforms.
const (
	Input Transform = iota
	Weight
	Output
	OutputGradient
	WeightGradient
)

// Transforms lists them all.
var Transforms = [...]Transform{Input, Weight, Output, OutputGradient, WeightGradient}

func (t Transform) String() string {
	return [...]string{"Input", "Weight", "Output", "OutputGradient", "WeightGradient"}[t]
}

// ReadsImage reports whether the source is a piece of an image, which may hang off its edge.
func (t Transform) ReadsImage() bool { return t == Input || t == OutputGradient }

// Matrix is the transform's T. Callers must not change it.
func (t Transform) Matrix() [][]float64 { return matrices[t] }

// The polynomials are sampled here and at infinity. Points close to each
// other's reciprocals round less than the usual 1 and 2, and are exact in binary.
var points = []float64{0, 0.625, -0.625, 1.5, -1.5}

var matrices = func() (m [len(Transforms)][][]float64) {
	m[Weight], m[OutputGradient] = sampling(Kernel), sampling(Block)
	for i, p := range points {
		others := vanishing(i)
		m[Input] = append(m[Input], append(others, 0))
		value := 0.0
		for power, c := range others {
			value += c * math.Pow(p, float64(power))
		}
		for j := range Kernel {
			m[Weight][i][j] /= value
		}
	}
	m[Input] = append(m[Input], vanishing(-1))
	m[Output], m[WeightGradient] = Transposed(m[OutputGradient]), Transposed(m[Weight])
	return m
}()

// sampling evaluates a polynomial with that many coefficients at every point.
func sampling(coefficients int) [][]float64 {
	m := make([][]float64, Patch)
	for i := range m {
		m[i] = make([]float64, coefficients)
	}
	for i, p := range points {
		for power := range coefficients {
			m[i][power] = math.Pow(p, float64(power))
		}
	}
	m[Patch-1][coefficients-1] = 1
	return m
}

// vanishing is the monic polynomial that is zero at all points but one, lowest power first.
func vanishing(except int) []float64 {
	product := []float64{1}
	for i, p := range points {
		if i == except {
			continue
		}
		product = append([]float64{0}, product...)
		for power := range len(product) - 1 {
			product[power] -= p * product[power+1]
		}
	}
	return product
}

// Transposed returns a new matrix with rows and columns swapped.
func Transposed(m [][]float64) [][]float64 {
	t := make([][]float64, len(m[0]))
	for _, row := range m {
		for j, x := range row {
			t[j] = append(t[j], x)
		}
	}
	return t
}
