package kernels

const (
	square = 8 // the side of what the kernel transposes
	// Blocks that are narrower than that are widened in scratch, this much of their length at a time.
	piece      = 256
	piecePitch = piece + 16

	// CopyScratch is the floats that [Set.CopyThrough] needs.
	CopyScratch = square * (piecePitch + piece)
)

// CopyThrough is [Set.Copy], but also fast at transposing a few rows or columns, such as an image's colours.
func (s *Set) CopyThrough(scratch []float32, rows, columns int, dst, src Matrix) {
	wide, tall := Rows(scratch, piecePitch), Rows(scratch[square*piecePitch:], square)
	switch transposes := !s.plain && dst.Step == 1 && src.Row == 1 && src.Step > 1 && min(rows, columns) > 1; {
	case transposes && rows < square && len(src.Data) >= (columns-1)*src.Step+square:
		for j := 0; j < columns; j += piece {
			s.Copy(square, min(piece, columns-j), wide, src.From(0, j))
			s.Copy(rows, min(piece, columns-j), dst.From(0, j), wide)
		}
	case transposes && columns < square:
		for i := 0; i < rows; i += piece {
			length, direct := min(piece, rows-i), 0
			s.Copy(columns, length, wide, src.From(i, 0).T())
			if dst.Row == columns && length >= 2*square {
				// The kernel writes rows in order, so each overwrites what the ones before it spilt.
				direct = (length - square/2) / square * square
				s.Copy(direct, square, dst.From(i, 0), wide.T())
			}
			s.Copy(length-direct, square, tall, wide.T().From(direct, 0))
			s.Copy(length-direct, columns, dst.From(i+direct, 0), tall)
		}
	default:
		s.Copy(rows, columns, dst, src)
	}
}

// Copy copies a block between any two layouts. Its last vectors or squares overlap the ones before them.
func (s *Set) Copy(rows, columns int, dst, src Matrix) {
	const shortRow = 64
	if dst.Row == 1 && (dst.Step != 1 || columns == 1) {
		rows, columns, dst, src = columns, rows, dst.T(), src.T()
	}
	switch {
	case s.plain || dst.Step != 1:
		copyEach(rows, columns, dst, src)
	case src.Step == 1 && columns >= s.Lanes && columns <= shortRow:
		s.copyRows(dst.first(rows, columns), dst.Row*floatBytes, src.first(rows, columns), src.Row*floatBytes, rows, columns)
		if last := columns - s.Lanes; columns%s.Lanes != 0 {
			s.copyRows(dst.at(0, last), dst.Row*floatBytes, src.at(0, last), src.Row*floatBytes, rows, s.Lanes)
		}
	case src.Step <= 1:
		s.Map(Copy, rows, columns, dst, src)
	case src.Row == 1 && rows >= square && columns >= square:
		dst.first(rows, columns)
		src.first(rows, columns)
		for j := 0; j < columns; j += square {
			j := min(j, columns-square)
			s.transpose(dst.at(0, j), dst.Row*floatBytes, src.at(0, j), src.Step*floatBytes, rows/square)
			if i := rows - square; rows%square != 0 {
				s.transpose(dst.at(i, j), dst.Row*floatBytes, src.at(i, j), src.Step*floatBytes, 1)
			}
		}
	default:
		copyEach(rows, columns, dst, src)
	}
}

func copyEach(rows, columns int, dst, src Matrix) {
	if rows > columns {
		rows, columns, dst, src = columns, rows, dst.T(), src.T()
	}
	for i := range rows {
		to, from := dst.From(i, 0).Data, src.From(i, 0).Data
		for j := range columns {
			to[j*dst.Step] = from[j*src.Step]
		}
	}
}

// Fill sets a block to one value. dst has a Step of one.
func Fill(rows, columns int, dst Matrix, value float32) {
	for i := range rows {
		row := dst.From(i, 0).Data[:columns]
		if value == 0 {
			clear(row)
			continue
		}
		for j := range row {
			row[j] = value
		}
	}
}
