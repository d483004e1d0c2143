package mask

import (
	"fmt"

	"github.com/onnx-gwp/onnx-gwp/onnxio"
)

// A Pattern keeps N weights in each run of M input channels, or removes whole
// channels. Its zero value is unstructured.
type Pattern struct {
	N, M    int
	Channel bool
}

// ParsePattern reads "unstructured", "channel" or "N:M".
func ParsePattern(text string) (p Pattern, err error) {
	for _, named := range []Pattern{{}, {Channel: true}} {
		if text == named.String() {
			return named, nil
		}
	}
	if _, err := fmt.Sscanf(text, "%d:%d", &p.N, &p.M); err != nil || p.N < 1 || p.N >= p.M || p.String() != text {
		return Pattern{}, fmt.Errorf("%q is not a pattern: use unstructured, channel, or N:M with N below M, such as 2:4", text)
	}
	return p, nil
}

func (p Pattern) String() string {
	switch {
	case p.Channel:
		return "channel"
	case p.M == 0:
		return "unstructured"
	}
	return fmt.Sprintf("%d:%d", p.N, p.M)
}

// Rate is the share of zeros in an N:M pattern.
func (p Pattern) Rate() float64 { return float64(p.M-p.N) / float64(p.M) }

// Suits reports whether a layer can take the pattern.
func (p Pattern) Suits(l *onnxio.Layer) bool { return p.M == 0 || l.Channels%p.M == 0 }
