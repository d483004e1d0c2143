package dataset

import (
	"testing"

	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
)

// benchmarkLoad times one image, from its file to the model's input, on one core.
func benchmarkLoad(b *testing.B, set *Set, augment Augmentation) {
	b.Helper()
	format := rawFormat(224, 224, 3)
	images, dst := newLoader(format, augment), make([]float32, format.Size())
	random := newRandom(1, augmenting, 0)
	for b.Loop() {
		if err := images.load(dst, set.items[random.IntN(set.Len())].picture, random); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkOffice31(b *testing.B) {
	for _, domain := range []string{"amazon", "webcam", "dslr"} {
		b.Run(domain, func(b *testing.B) {
			benchmarkLoad(b, mustOpen(b, testenv.SharedData(b, "office31", domain)), Photo)
		})
	}
}

func BenchmarkGenerated(b *testing.B) { benchmarkLoad(b, Generated(1000, 1), None) }
