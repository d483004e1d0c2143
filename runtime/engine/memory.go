package engine

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// A MemoryError says that a program does not fit on its device. Compile returns
// it as a value, before taking the memory. Both sizes are in bytes.
type MemoryError struct{ Needed, Available int64 }

func (e MemoryError) Error() string {
	return fmt.Sprintf("%s of memory is needed, and %s is free", humanize.BytesN(uint64(e.Needed), 3), humanize.BytesN(uint64(e.Available), 3))
}
