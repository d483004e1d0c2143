package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxbuild"
)

// The test picture is 64x32, with these colours in its quarters.
var (
	colours = color.Palette{color.RGBA{200, 40, 40, 255}, color.RGBA{40, 200, 40, 255}, color.RGBA{20, 20, 80, 255}, color.RGBA{240, 240, 240, 255}}
	greys   = color.Palette{color.Gray{90}, color.Gray{130}, color.Gray{30}, color.Gray{240}}
	wide    = image.Rect(0, 0, 64, 32)
)

func quarters(m draw.Image, palette ...color.Color) image.Image {
	size := m.Bounds().Size()
	for y := range size.Y {
		for x := range size.X {
			m.Set(x, y, palette[2*y/size.Y*2+2*x/size.X])
		}
	}
	return m
}

// judge is a model whose first class wins if it sees those quarters, to within three levels on average.
func judge(palette ...color.Color) []byte {
	want := make([]float32, 12)
	for i, c := range palette {
		rgb := color.RGBAModel.Convert(c).(color.RGBA)
		want[i], want[4+i], want[8+i] = float32(rgb.R), float32(rgb.G), float32(rgb.B)
	}
	b := onnxbuild.New(17)
	x := b.Op("AveragePool", b.Input("image", 1, 3, 32, 64), onnxbuild.Attrs{"kernel_shape": []int{16, 32}, "strides": []int{16, 32}})
	gaps := b.Op("Abs", b.Op("Sub", b.Op("Flatten", x), want))
	b.Output(b.Op("Gemm", gaps, b.Weight("mean", slices.Repeat([]float32{0, 1.0 / 12}, 12), 12, 2), []float32{3, 0}), 1, 2)
	return b.Bytes()
}

func encoded(encode func(io.Writer, image.Image) error, m image.Image) []byte {
	var file bytes.Buffer
	must(0, encode(&file, m))
	return file.Bytes()
}

func asJPEG(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, &jpeg.Options{Quality: 95}) }
func asGIF(w io.Writer, m image.Image) error  { return gif.Encode(w, m, nil) }
func asTIFF(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) }

func oriented(file []byte, orientation byte) []byte {
	exif := append([]byte("Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00"), orientation, 0, 0, 0, 0, 0, 0)
	return slices.Concat(file[:2], []byte{0xff, 0xe1, 0, byte(len(exif) + 2)}, exif, file[2:])
}

func TestImagesOfEveryKindAreSeenAsTheyLook(t *testing.T) {
	type picture struct {
		data  []byte
		looks color.Palette
	}
	stored := func(name string) []byte { return must(os.ReadFile("../../finetune/dataset/testdata/" + name)) }
	rgb, paletted := quarters(image.NewRGBA(wide), colours...), quarters(image.NewPaletted(wide, colours), colours...)
	withLast := func(c color.Color) color.Palette { return append(colours[:3:3], c) }
	pictures := map[string]picture{
		"baseline.JPEG":    {encoded(asJPEG, rgb), colours},
		"progressive.jpg":  {stored("progressive.jpg"), colours},
		"cmyk.jpg":         {stored("cmyk.jpg"), colours},
		"grey.jpg":         {encoded(asJPEG, quarters(image.NewGray(wide), greys...)), greys},
		"palette.PNG":      {encoded(png.Encode, paletted), colours},
		"alpha.png":        {encoded(png.Encode, quarters(image.NewNRGBA(wide), withLast(color.Transparent)...)), withLast(color.White)},
		"16-bit.png":       {encoded(png.Encode, quarters(image.NewRGBA64(wide), colours...)), colours},
		"16-bit-grey.png":  {encoded(png.Encode, quarters(image.NewGray16(wide), greys...)), greys},
		"lossy.webp":       {stored("lossy.webp"), colours},
		"lossless.WebP":    {stored("lossless.webp"), colours},
		"picture.bmp":      {encoded(bmp.Encode, rgb), colours},
		"picture.tif":      {encoded(asTIFF, rgb), colours},
		"picture.gif":      {encoded(asGIF, paletted), colours},
		"really-a-png.jpg": {encoded(png.Encode, rgb), colours},
		"no-extension":     {encoded(asJPEG, rgb), colours},
		"download.php":     {stored("lossy.webp"), colours},
	}
	// Where each orientation shows the stored quarters.
	for i, order := range []string{"0123", "1032", "3210", "2301", "0213", "2031", "3120", "1302"} {
		var looks color.Palette
		for _, quarter := range order {
			looks = append(looks, colours[quarter-'0'])
		}
		for _, name := range []string{"baseline.JPEG", "cmyk.jpg"} {
			pictures[fmt.Sprint("exif-", i+1, "-", name)] = picture{oriented(pictures[name].data, byte(i+1)), looks}
		}
	}

	for name, p := range pictures {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.write("judge.onnx", judge(p.looks...))
			f.write("set/alike/"+name, p.data)
			f.write("set/unlike/black.png", encoded(png.Encode, image.NewGray(wide)))
			run := f.succeeds("prune judge.onnx --rate 0 --preprocess raw --eval set --target set")
			f.expect(&run.stdout, `(?m)^start +100\.0%(?s:.*) on 2 images`)
		})
	}
}

func TestDamagedImages(t *testing.T) {
	photo, huge := encoded(asJPEG, quarters(image.NewRGBA(wide), colours...)), encoded(bmp.Encode, image.NewGray(wide))
	binary.LittleEndian.PutUint64(huge[18:], 20000<<32|20000)
	f := newFolder(t)
	f.writeDigits("plain", 60, "set/%d/%d.png")
	f.writeDigits("plain", 10, "clean/%d/%d.png")
	causes := map[string]string{}
	for name, c := range map[string]struct {
		data  []byte
		cause string
	}{
		"set/1/empty.png": {nil, "the file is empty"},
		"set/2/half.jpg":  {photo[:len(photo)-20], "cut short"},
		"set/3/page.jpg":  {[]byte("<html>"), "not a JPEG, PNG"},
		"set/4/huge.bmp":  {huge, "over the limit of 150 million"},
	} {
		f.write(name, c.data)
		causes[name] = c.cause
	}

	for _, flags := range []string{
		"--source set --steps 8 --batch 8",
		"--source set --steps 8 --batch 8 --head new --eval clean",
		"--source clean --target set --steps 8 --batch 8",
	} {
		run := f.succeeds("prune digits.onnx -o out.onnx " + flags)
		for name, cause := range causes {
			f.expect(&run.stderr, "Skipped: "+name+": .*"+cause)
		}
		f.expect(&run.stderr, "Damaged images skipped: 4")
		if count := strings.Count(run.stderr.String(), "Skipped:"); count != len(causes) {
			t.Errorf("%s: %d images are named", flags, count)
		}
	}
	f.expect(&f.succeeds("prune digits.onnx --target set -o out.onnx").stderr, "Skipped: set/")
	f.refuses("set/1/empty.png: the file is empty", "prune digits.onnx --source clean --eval set")

	for i := range 20 {
		f.write(fmt.Sprintf("set/5/%d.jpg", i), nil)
	}
	f.refuses(`set: too many images are damaged \(24 so far\); the first is set/`, "prune digits.onnx --source set")
}
