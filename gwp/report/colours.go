package report

import (
	"fmt"
	"image/color"
	"math"

	"gonum.org/v1/plot/palette"
)

var (
	ink   = color.NRGBA{0x4a, 0x53, 0x60, 0xff}
	faint = color.NRGBA{0xb4, 0xbb, 0xc4, 0xff}
	// Okabe and Ito's colours stay apart for the colour-blind.
	distinct = []color.NRGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff},
		{0xcc, 0x79, 0xa7, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff},
	}
)

// colour is that of the i-th series, domain or class, and grey for a negative i.
func colour(i int) color.NRGBA {
	switch {
	case i < 0:
		return faint
	case i < len(distinct):
		return distinct[i]
	}
	// Steps of the golden ratio never return to a hue.
	_, hue := math.Modf(float64(i) * math.Phi)
	return color.NRGBAModel.Convert(palette.HSVA{H: hue, S: 0.8, V: 0.45 + 0.22*float64(i%3), A: 1}).(color.NRGBA)
}

// tint is the i-th colour as a background.
func tint(i int) color.NRGBA { return withAlpha(colour(i), 0x20) }

func withAlpha(c color.NRGBA, alpha uint8) color.NRGBA {
	c.A = alpha
	return c
}

func hex(c color.NRGBA) string { return fmt.Sprintf("#%02x%02x%02x%02x", c.R, c.G, c.B, c.A) }
