package dataset

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

var quadrantColours = color.Palette{
	color.RGBA{200, 40, 40, 255}, color.RGBA{40, 200, 40, 255}, color.RGBA{20, 20, 80, 255}, color.RGBA{240, 240, 240, 255},
}

// quadrants is the picture in every file here. testdata/generate.py draws the same.
func quadrants(width, height int) *image.RGBA {
	return paint(width, height, func(x, y int) color.RGBA { return quadrantColours[2*x/width+2*y/height*2].(color.RGBA) })
}

func encoded(t *testing.T, encode func(io.Writer, image.Image) error, m image.Image) []byte {
	t.Helper()
	var data bytes.Buffer
	if err := encode(&data, m); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func encodeJPEG(w io.Writer, m image.Image) error {
	return jpeg.Encode(w, m, &jpeg.Options{Quality: 95})
}

func converted(dst draw.Image, src image.Image) image.Image {
	draw.Draw(dst, dst.Bounds(), src, image.Point{}, draw.Src)
	return dst
}

func testdata(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// withOrientation adds an EXIF segment, which ends as a thumbnail would.
func withOrientation(data []byte, orientation byte) []byte {
	exif := slices.Concat([]byte("Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"),
		[]byte{orientation, 0, 0, 0, 0, 0, 0, 0xff, 0xd9})
	return slices.Concat(data[:2], []byte{0xff, 0xe1, 0, byte(len(exif) + 2)}, exif, data[2:])
}

func checkDecodes(t *testing.T, data []byte, minSide int, want *image.RGBA, tolerance float64) {
	t.Helper()
	got, err := decode(data, minSide)
	if err != nil {
		t.Fatal(err)
	}
	checkEqual(t, got.Rect, want.Rect)
	mean, _ := differences(t, got.Pix, want.Pix)
	checkWithin(t, "mean error", mean, 0, tolerance)
}

func TestEveryFormatGivesTheSamePicture(t *testing.T) {
	const lossless, lossy = 0, 2.5
	colour := quadrants(64, 32)
	box := colour.Rect
	paletted, grey := converted(image.NewPaletted(box, quadrantColours), colour), converted(image.NewGray(box), colour)
	greyRGBA := converted(image.NewRGBA(box), grey).(*image.RGBA)
	for name, test := range map[string]struct {
		data      []byte
		want      *image.RGBA
		tolerance float64
	}{
		"png":              {encoded(t, png.Encode, colour), colour, lossless},
		"png palette":      {encoded(t, png.Encode, paletted), colour, lossless},
		"png 16-bit":       {encoded(t, png.Encode, converted(image.NewRGBA64(box), colour)), colour, lossless},
		"png 16-bit grey":  {encoded(t, png.Encode, converted(image.NewGray16(box), grey)), greyRGBA, lossless},
		"bmp":              {encoded(t, bmp.Encode, colour), colour, lossless},
		"tiff":             {encoded(t, func(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) }, colour), colour, lossless},
		"gif":              {encoded(t, func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) }, paletted), colour, lossless},
		"webp lossless":    {testdata(t, "lossless.webp"), colour, lossless},
		"webp lossy":       {testdata(t, "lossy.webp"), colour, lossy},
		"jpeg":             {encoded(t, encodeJPEG, colour), colour, lossy},
		"jpeg and trailer": {append(encoded(t, encodeJPEG, colour), "video \xff\xda"...), colour, lossy},
		"jpeg grey":        {encoded(t, encodeJPEG, grey), greyRGBA, lossy},
		"jpeg progressive": {testdata(t, "progressive.jpg"), colour, lossy},
		"jpeg cmyk":        {testdata(t, "cmyk.jpg"), colour, lossy},
	} {
		t.Run(name, func(t *testing.T) { checkDecodes(t, test.data, fullSize, test.want, test.tolerance) })
	}
}

func TestTransparencyShowsWhite(t *testing.T) {
	black := image.NewNRGBA(image.Rect(0, 0, 3, 1))
	black.Pix[3], black.Pix[7], black.Pix[11] = 255, 155, 0
	want := &image.RGBA{Pix: []uint8{0, 0, 0, 255, 100, 100, 100, 255, 255, 255, 255, 255}, Stride: 12, Rect: black.Rect}
	checkDecodes(t, encoded(t, png.Encode, black), fullSize, want, 0)
}

func TestJPEGsAreTurnedAsTheirEXIFSays(t *testing.T) {
	upright := quadrants(64, 32)
	for orientation, stored := range map[byte]*image.RGBA{
		2: paint(64, 32, func(x, y int) color.RGBA { return upright.RGBAAt(63-x, y) }),
		3: paint(64, 32, func(x, y int) color.RGBA { return upright.RGBAAt(63-x, 31-y) }),
		6: paint(32, 64, func(x, y int) color.RGBA { return upright.RGBAAt(63-y, x) }),
		8: paint(32, 64, func(x, y int) color.RGBA { return upright.RGBAAt(y, 31-x) }),
	} {
		data := withOrientation(encoded(t, encodeJPEG, stored), orientation)
		checkDecodes(t, data, fullSize, upright, 2.5)
		checkDecodes(t, data, 16, quadrants(32, 16), 4)
	}
}

func TestLargeJPEGsShrinkNoFurtherThanAllowed(t *testing.T) {
	data := encoded(t, encodeJPEG, quadrants(512, 256))
	for minSide, side := range map[int]int{129: 256, 128: 128, 50: 64, 1: 32} {
		checkDecodes(t, data, minSide, quadrants(2*side, side), 2.5)
	}
	checkDecodes(t, testdata(t, "progressive.jpg"), 16, quadrants(32, 16), 4)
}

func TestDamagedImagesAreExplained(t *testing.T) {
	photo := withOrientation(encoded(t, encodeJPEG, quadrants(64, 32)), 1)
	huge := encoded(t, bmp.Encode, quadrants(2, 2))
	binary.LittleEndian.PutUint32(huge[18:], 20000)
	binary.LittleEndian.PutUint32(huge[22:], 10000)
	for want, data := range map[string][]byte{
		"the file is empty":     nil,
		"not a JPEG, PNG":       []byte("<html>Not found</html>"),
		"the file is cut short": photo[:len(photo)-20],
		"unreadable jpeg image": photo[:50],
		"unreadable png image":  []byte(greyPNG(0))[:50],
		"20000x10000 pixels is over the limit of 150 million": huge,
	} {
		_, err := decode(data, fullSize)
		checkError(t, err, want)
	}
}
