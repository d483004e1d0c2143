package dataset

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
)

// An Augmentation is a way of varying the images in training.
type Augmentation string

// The augmentations.
const (
	Photo Augmentation = "photo" // crops and flips
	Light Augmentation = "light" // small shifts, and no flips: digits and signs have a direction
	None  Augmentation = "none"  // the image as evaluation sees it
)

// DefaultAugmentation returns Photo for colour inputs over 64 pixels, and Light for the rest.
func DefaultAugmentation(format Format) Augmentation {
	if format.takesPhotos() {
		return Photo
	}
	return Light
}

// Check reports a name that is no augmentation's.
func (a Augmentation) Check() error {
	if a != Photo && a != Light && a != None {
		return fmt.Errorf("unknown augmentation %q: use photo, light or none", string(a))
	}
	return nil
}

func (f Format) takesPhotos() bool { return f.Channels == 3 && min(f.Height, f.Width) > 64 }

// A view is the part of an image that a model is shown.
type view struct{ x, y span }

// A span is a view along one axis.
type span struct {
	start, length float64 // as shares of the image's side
	shift         int     // in output pixels; the edge is repeated into the gap
	flip          bool
}

var wholeView = view{span{length: 1}, span{length: 1}}

// vary returns a random view, given the one that evaluation uses.
func (a Augmentation) vary(plain view, format Format, random *rand.Rand) view {
	switch a {
	case Photo:
		return randomCrop(random)
	case Light:
		shift := func(side int) int { return random.IntN(2*(side/10)+1) - side/10 }
		plain.x.shift, plain.y.shift = shift(format.Width), shift(format.Height)
	}
	return plain
}

// randomCrop is torchvision's RandomResizedCrop and flip, on the image squashed to a square.
func randomCrop(random *rand.Rand) view {
	const minArea, maxAspect = 0.35, 4.0 / 3
	for {
		area, aspect := uniform(random, minArea, 1), math.Pow(maxAspect, uniform(random, -1, 1))
		width, height := math.Sqrt(area*aspect), math.Sqrt(area/aspect)
		if width <= 1 && height <= 1 {
			return view{
				x: span{start: uniform(random, 0, 1-width), length: width, flip: random.IntN(2) == 0},
				y: span{start: uniform(random, 0, 1-height), length: height},
			}
		}
	}
}

// centreCrop is torchvision's Resize to 8/7 of the input's size and then CenterCrop, rounded as there.
func centreCrop(size image.Point, format Format) view {
	width, height := (format.Width*8+3)/7, (format.Height*8+3)/7
	width, height = max(width, height*size.X/size.Y), max(height, width*size.Y/size.X)
	centre := func(kept, side int) span {
		margin := math.RoundToEven(float64(side-kept) / 2)
		return span{start: margin / float64(side), length: float64(kept) / float64(side)}
	}
	return view{centre(format.Width, width), centre(format.Height, height)}
}
