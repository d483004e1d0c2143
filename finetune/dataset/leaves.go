package dataset

import (
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
)

const (
	leavesSide = 224
	canvasSide = 2 * leavesSide // Leaves are drawn large and then shrunk, to smooth their edges.
)

// Generated returns images that stand in for photographs where there are none. They follow the
// dead-leaves model: shapes of all sizes that hide one another, here under a 1/f texture.
// Each is drawn when it is needed, and depends only on the seed and its index.
func Generated(count int, seed uint64) *Set {
	set := &Set{
		origin:   fmt.Sprintf("%d generated images", count),
		items:    make([]item, count),
		noLabels: errors.New("generated images have none"),
	}
	for i := range set.items {
		set.items[i].picture = leaves{seed, i}
	}
	return set
}

// leaves is a generated picture.
type leaves struct {
	seed  uint64
	index int
}

// A canvas holds RGBA pixels as words, so that a run of them is quick to fill.
type canvas [canvasSide][canvasSide]uint32

var canvases = sync.Pool{New: func() any { return new(canvas) }}

func (l leaves) render(int) (*image.RGBA, error) {
	random := newRandom(l.seed, drawing, l.index)
	c := canvases.Get().(*canvas)
	defer canvases.Put(c)
	*c = canvas{}
	c.scatterLeaves(random)
	texture := pinkNoise(random, uniform(random, 0.5, 1.5), uniform(random, 3, 30))

	result := image.NewRGBA(image.Rect(0, 0, leavesSide, leavesSide))
	for i, p := range c.shrink() {
		r, g, b := p.rgb()
		grain, out := texture[i], result.Pix[4*i:][:4]
		out[0], out[1], out[2], out[3] = toByte(float64(r)+grain), toByte(float64(g)+grain), toByte(float64(b)+grain), 255
	}
	return result, nil
}

func (c *canvas) scatterLeaves(random *rand.Rand) {
	// As in photographs, the colours of one image are akin, and differ more in brightness than in hue.
	var base [3]float64
	for i := range base {
		base[i] = 115 + 25*random.NormFloat64()
	}
	hueSpread, minRadius := uniform(random, 8, 45), uniform(random, 5, 30)

	for range int(3e5/(minRadius*minRadius)) + 30 {
		brightness := 55 * random.NormFloat64()
		var colour uint32
		for i, level := range base {
			colour |= uint32(toByte(level+brightness+hueSpread*random.NormFloat64())) << (8 * i)
		}
		// A density of 1/r³ makes the image look alike at every scale.
		radius := min(minRadius/math.Sqrt(uniform(random, 1e-4, 1)), 250)
		x, y := uniform(random, 0, canvasSide), uniform(random, 0, canvasSide)

		if corners := 2 + random.IntN(5); corners == 2 {
			c.fillEllipse(x, y-radius*uniform(random, 0.2, 1), y+radius, radius, colour)
		} else {
			c.fillConvex(inscribedPolygon(random, point{x, y}, 1.5*radius, corners), colour)
		}
	}
}

type point struct{ x, y float64 }

// inscribedPolygon returns random points on a circle, in order round it.
func inscribedPolygon(random *rand.Rand, centre point, radius float64, corners int) []point {
	angles := make([]float64, corners)
	for i := range angles {
		angles[i] = uniform(random, 0, 2*math.Pi)
	}
	slices.Sort(angles)
	polygon := make([]point, corners)
	for i, angle := range angles {
		sin, cos := math.Sincos(angle)
		polygon[i] = point{centre.x + radius*cos, centre.y + radius*sin}
	}
	return polygon
}

func (c *canvas) fillEllipse(x, top, bottom, halfWidth float64, colour uint32) {
	for y, end := onCanvas(top), onCanvas(bottom); y < end; y++ {
		latitude := 2*(float64(y)+0.5-top)/(bottom-top) - 1
		reach := halfWidth * math.Sqrt(max(1-latitude*latitude, 0))
		c.fillRow(y, onCanvas(x-reach), onCanvas(x+reach), colour)
	}
}

// fillConvex takes corners in clockwise order, so edges that descend bound the polygon on the right.
func (c *canvas) fillConvex(polygon []point, colour uint32) {
	var left, right [canvasSide]int16
	top, bottom := canvasSide, 0
	for i, from := range polygon {
		to, side := polygon[(i+1)%len(polygon)], &right
		if to.y < from.y {
			from, to, side = to, from, &left
		}
		first, end, slope := onCanvas(from.y), onCanvas(to.y), (to.x-from.x)/(to.y-from.y)
		for y := first; y < end; y++ {
			side[y] = int16(onCanvas(from.x + slope*(float64(y)+0.5-from.y)))
		}
		top, bottom = min(top, first), max(bottom, end)
	}
	for y := top; y < bottom; y++ {
		c.fillRow(y, int(left[y]), int(right[y]), colour)
	}
}

func (c *canvas) fillRow(y, from, to int, colour uint32) {
	run := c[y][from:max(from, to)]
	for x := range run {
		run[x] = colour
	}
}

// onCanvas returns the nearest boundary between two of the canvas's pixels.
func onCanvas(coordinate float64) int { return min(max(int(coordinate+0.5), 0), canvasSide) }

func (c *canvas) shrink() []pixel {
	large := image.NewRGBA(image.Rect(0, 0, canvasSide, canvasSide))
	for y := range c {
		for x, colour := range &c[y] {
			binary.LittleEndian.PutUint32(large.Pix[y*large.Stride+4*x:], colour)
		}
	}
	return new(resampler).resample(wholeView.crop(large, leavesSide, leavesSide))
}
