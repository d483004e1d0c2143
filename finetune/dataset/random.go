package dataset

import (
	"encoding/binary"
	"math/rand/v2"
)

// A purpose keeps apart the random numbers that one seed gives to different jobs.
type purpose uint64

const (
	sampling purpose = iota
	shuffling
	augmenting
	drawing
)

// newRandom returns a generator that depends on its arguments alone, so work may run in any order.
func newRandom(seed uint64, use purpose, index int) *rand.Rand {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[0:], seed)
	binary.LittleEndian.PutUint64(key[8:], uint64(use))
	binary.LittleEndian.PutUint64(key[16:], uint64(index))
	// ChaCha8 scatters neighbouring keys, and PCG is the faster to draw from.
	mixer := rand.NewChaCha8(key)
	return rand.New(rand.NewPCG(mixer.Uint64(), mixer.Uint64()))
}

func uniform(random *rand.Rand, low, high float64) float64 {
	return low + (high-low)*random.Float64()
}
