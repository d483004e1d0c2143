package dataset

import (
	"image"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// hostFS opens the operating system's own paths. Unlike os.DirFS it takes any of them, be it
// absolute, above the working folder or not UTF-8.
type hostFS struct{}

func (hostFS) Open(name string) (fs.File, error)     { return os.Open(name) }
func (hostFS) Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// A file is a picture in a file system.
type file struct {
	fsys fs.FS
	name string
}

func (f file) render(minSide int) (*image.RGBA, error) {
	data, err := fs.ReadFile(f.fsys, f.name)
	if err != nil {
		return nil, fileError(f.name, err)
	}
	pixels, err := decode(data, minSide)
	if err != nil {
		return nil, fileError(f.name, err)
	}
	return pixels, nil
}

// hasImageHeader reports whether the file starts as an image does, whatever it is called.
func (f file) hasImageHeader() bool {
	content, err := f.fsys.Open(f.name)
	if err != nil {
		return false
	}
	defer content.Close()
	_, format, _ := image.DecodeConfig(content)
	return format != ""
}

// imageExtensions include formats that cannot be decoded, so that those are reported, not passed over.
var imageExtensions = []string{
	".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif",
	".avif", ".heic", ".heif", ".jp2", ".jxl", ".pgm", ".ppm",
}

func hasImageExtension(name string) bool {
	return slices.Contains(imageExtensions, strings.ToLower(path.Ext(name)))
}
