package dataset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"slices"

	"github.com/gen2brain/jpegn"

	// These register their formats with package image.
	_ "golang.org/x/image/bmp"
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"
	_ "image/gif"
	_ "image/png"
)

// MaxPixels is the size of the largest image that is decoded.
const MaxPixels = 150_000_000

const formatNames = "JPEG, PNG, WebP, BMP, TIFF or GIF"

// decode returns an image upright and opaque, with white behind any transparency.
func decode(data []byte, minSide int) (*image.RGBA, error) {
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	switch pixels := int64(header.Width) * int64(header.Height); {
	case len(data) == 0:
		return nil, errors.New("the file is empty")
	case errors.Is(err, image.ErrFormat):
		return nil, errors.New("not a " + formatNames + " image")
	case err != nil:
		return nil, fmt.Errorf("unreadable %s image: %w", format, err)
	case pixels <= 0:
		return nil, errors.New("the image has no pixels")
	case pixels > MaxPixels:
		return nil, fmt.Errorf("%dx%d pixels is over the limit of %d million", header.Width, header.Height, MaxPixels/1_000_000)
	}

	var decoded image.Image
	if format == "jpeg" {
		decoded, err = decodeJPEG(data, header, minSide)
	} else {
		decoded, _, err = image.Decode(bytes.NewReader(data))
	}
	if err != nil {
		return nil, fmt.Errorf("unreadable %s image: %w", format, err)
	}
	if rgba, ok := decoded.(*image.RGBA); ok && (format == "jpeg" || rgba.Opaque()) {
		return rgba, nil
	}
	if format == "webp" {
		stretchVideoRange(decoded)
	}
	flat := image.NewRGBA(image.Rect(0, 0, header.Width, header.Height))
	draw.Draw(flat, flat.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(flat, flat.Rect, decoded, image.Point{}, draw.Over)
	return flat, nil
}

// decodeJPEG calls the decoder by name, because image.Decode cannot pass it options.
func decodeJPEG(data []byte, header image.Config, minSide int) (image.Image, error) {
	if isCutShort(data) {
		return nil, errors.New("the file is cut short")
	}
	if header.ColorModel != color.CMYKModel {
		// Smooth chroma is what Pillow gives, and so what the model was trained on.
		options := jpegn.Options{ToRGBA: true, AutoRotate: true, UpsampleMethod: jpegn.CatmullRom, ScaleDenom: 1}
		for options.ScaleDenom < 8 && min(header.Width, header.Height)/(2*options.ScaleDenom) >= minSide {
			options.ScaleDenom *= 2
		}
		return jpegn.Decode(bytes.NewReader(data), &options)
	}
	// jpegn returns most CMYK images blank. The standard decoder reads them, but cannot turn them.
	decoded, err := jpeg.Decode(bytes.NewReader(data))
	if exif, noExif := jpegn.DecodeExif(bytes.NewReader(data)); err == nil && noExif == nil {
		return upright(decoded, exif.Orientation), nil
	}
	return decoded, err
}

// upright undoes one of EXIF's eight orientations.
func upright(stored image.Image, orientation int) *image.RGBA {
	size := stored.Bounds().Size()
	transposes := orientation >= 5 && orientation <= 8
	if transposes {
		size.X, size.Y = size.Y, size.X
	}
	mirrors, flips := slices.Contains([]int{2, 3, 6, 7}, orientation), slices.Contains([]int{3, 4, 7, 8}, orientation)
	turned := image.NewRGBA(image.Rectangle{Max: size})
	for y := range size.Y {
		for x := range size.X {
			from := image.Pt(x, y)
			if mirrors {
				from.X = size.X - 1 - x
			}
			if flips {
				from.Y = size.Y - 1 - y
			}
			if transposes {
				from.X, from.Y = from.Y, from.X
			}
			turned.Set(x, y, stored.At(from.X, from.Y))
		}
	}
	return turned
}

// isCutShort reports whether a JPEG lacks its end marker. The decoder would make up the rest.
func isCutShort(data []byte) bool {
	const marker, startOfScan, endOfImage = 0xff, 0xda, 0xd9
	// Step over the header's segments, as a thumbnail among them has an end marker of its own.
	at := 2
	for at+4 <= len(data) && data[at] == marker && data[at+1] != startOfScan && data[at+1] != marker {
		at += 2 + int(binary.BigEndian.Uint16(data[at+2:]))
	}
	return at >= len(data) || !bytes.Contains(data[at:], []byte{marker, endOfImage})
}

// stretchVideoRange corrects lossy WebP. It stores luma from 16 to 235 and chroma from 16 to 240,
// but its decoder returns an image.YCbCr, whose values span 0 to 255.
func stretchVideoRange(decoded image.Image) {
	switch m := decoded.(type) {
	case *image.NYCbCrA:
		stretchVideoRange(&m.YCbCr)
	case *image.YCbCr:
		for i, y := range m.Y {
			m.Y[i] = toByte((float64(y) - 16) * 255 / 219)
		}
		for _, plane := range [][]uint8{m.Cb, m.Cr} {
			for i, c := range plane {
				plane[i] = toByte((float64(c)-128)*255/224 + 128)
			}
		}
	}
}

// toByte rounds x to the nearest level of a pixel.
func toByte(x float64) uint8 { return uint8(min(max(int(x+0.5), 0), 255)) }
