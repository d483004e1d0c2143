package kernels

// Copy copies a block between any two layouts.
func (s *Set) Copy(rows, columns int, dst, src Matrix) {
	const block = 8
	if dst.Row == 1 && (dst.Step != 1 || columns == 1) {
		rows, columns, dst, src = columns, rows, dst.T(), src.T()
	}
	switch {
	case s.plain || dst.Step != 1:
		copyEach(rows, columns, dst, src)
	case src.Step <= 1:
		s.Map(Copy, rows, columns, dst, src)
	case src.Row == 1 && rows >= block && columns >= block:
		// The last blocks overlap the ones before them.
		dst.first(rows, columns)
		src.first(rows, columns)
		for j := 0; j < columns; j += block {
			j := min(j, columns-block)
			s.transpose(dst.at(0, j), dst.Row*floatBytes, src.at(0, j), src.Step*floatBytes, rows/block)
			if i := rows - block; rows%block != 0 {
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
