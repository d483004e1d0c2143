package oneshot

import (
	"os"
	"strconv"
)

func K(name string, v float64) float64 {
	if x, err := strconv.ParseFloat(os.Getenv("K_"+name), 64); err == nil {
		return x
	}
	return v
}
