package kernels

import "math"

// A Formula is an elementwise function of up to three operands x, y and z.
type Formula uint8

// The formulas. Their twins below define them.
const (
	Copy Formula = iota
	Add
	Sub
	Mul
	Div
	Max
	Min
	Less
	Equal
	Select
	IfLess
	IfEqual
	MulAdd
	Sqrt
	Exp
	Sigmoid
	Tanh
	Erf
	Pair // only in a set with BF16
	formulas
)

var twins = [formulas]func(x, y, z float32) float32{
	Copy:    func(x, _, _ float32) float32 { return x },
	Add:     func(x, y, _ float32) float32 { return x + y },
	Sub:     func(x, y, _ float32) float32 { return x - y },
	Mul:     func(x, y, _ float32) float32 { return x * y },
	Div:     func(x, y, _ float32) float32 { return x / y },
	Max:     func(x, y, _ float32) float32 { return choose(y > x, y, x) },
	Min:     func(x, y, _ float32) float32 { return choose(y < x, y, x) },
	Less:    func(x, y, _ float32) float32 { return choose(x < y, 1, 0) },
	Equal:   func(x, y, _ float32) float32 { return choose(x == y, 1, 0) },
	Select:  func(x, y, z float32) float32 { return choose(x != 0, y, z) },
	IfLess:  func(x, y, z float32) float32 { return choose(x < y, z, 0) },
	IfEqual: func(x, y, z float32) float32 { return choose(x == y, z, 0) },
	MulAdd:  func(x, y, z float32) float32 { return x*y + z },
	Sqrt:    func(x, _, _ float32) float32 { return float32(math.Sqrt(float64(x))) },
	Exp:     func(x, _, _ float32) float32 { return float32(math.Exp(float64(x))) },
	Sigmoid: func(x, _, _ float32) float32 { return float32(1 / (1 + math.Exp(float64(-x)))) },
	Tanh:    func(x, _, _ float32) float32 { return float32(math.Tanh(float64(x))) },
	Erf:     func(x, _, _ float32) float32 { return float32(math.Erf(float64(x))) },
	Pair:    func(x, y, _ float32) float32 { return pairOf(x, y) },
}

func choose(condition bool, yes, no float32) float32 {
	if condition {
		return yes
	}
	return no
}

// Map applies a formula to a block. dst has a Step of one and may be an operand
// too. The operands have a Step of zero or one.
func (s *Set) Map(f Formula, rows, columns int, dst Matrix, operands ...Matrix) {
	s.MapThen(f, nil, rows, columns, dst, operands...)
}

// MapThen is [Set.Map] with an After, which may be nil.
func (s *Set) MapThen(f Formula, after *After, rows, columns int, dst Matrix, operands ...Matrix) {
	if s.plain {
		MapFunc(func(x, y, z float32) float32 { return after.apply(twins[f](x, y, z)) }, rows, columns, dst, operands...)
		return
	}
	x, y, z := three(operands)
	if dst.Row == columns && x.Row == x.Step*columns && y.Row == y.Step*columns && z.Row == z.Step*columns {
		rows, columns = 1, rows*columns
	}
	whole := columns & -s.Lanes
	s.maps[f](dst.first(rows, columns), (dst.Row-whole)*floatBytes,
		x.first(rows, columns), (x.Row-x.Step*whole)*floatBytes, x.Step*floatBytes,
		y.first(rows, columns), (y.Row-y.Step*whole)*floatBytes, y.Step*floatBytes,
		z.first(rows, columns), (z.Row-z.Step*whole)*floatBytes, z.Step*floatBytes, rows, columns, after)
}

// MapFunc is [Set.Map] for any function and any strides, one element at a time.
func MapFunc(f func(x, y, z float32) float32, rows, columns int, dst Matrix, operands ...Matrix) {
	x, y, z := three(operands)
	for i := range rows {
		for j := range columns {
			*dst.at(i, j) = f(*x.at(i, j), *y.at(i, j), *z.at(i, j))
		}
	}
}

// three repeats the last operand in place of missing ones.
func three(operands []Matrix) (x, y, z *Matrix) {
	last := len(operands) - 1
	return &operands[0], &operands[min(1, last)], &operands[last]
}
