//go:build full

package diagnose_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/onnx-gwp/onnx-gwp/finetune/diagnose"
	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
)

// officeLike stands in for a ResNet's features of Office-31: 3600 points of 31 classes that
// overlap, on a curved surface of 16 dimensions. The second half is a shifted domain.
func officeLike() (points diagnose.Points, labels []int) {
	const count, classes, latent, width = 3600, 31, 16, 512
	random, centres, mixing := rand.New(rand.NewPCG(1, 1)), cloud(classes, latent, 0, 2), cloud(width, latent, 0, 3)
	for i := range count {
		class, point := random.IntN(classes), make([]float32, width)
		for k := range latent {
			z := centres[class][k] - 100 + float32(0.7*random.NormFloat64()+0.5*float64(2*i/count))
			for j := range point {
				point[j] += z * (mixing[j][k] - 100)
			}
		}
		for j, x := range point {
			point[j] = max(0, x+float32(random.NormFloat64()))
		}
		points, labels = append(points, point), append(labels, class)
	}
	return points, labels
}

func TestDiagnosticsAgreeWithScikitLearn(t *testing.T) {
	python := testenv.Python(t)
	points, labels := officeLike()
	began := time.Now()
	d := distances(points)
	plane := must(d.TSNE(t.Context(), "", 0))
	took := time.Since(began)

	path := filepath.Join(t.TempDir(), "points.json")
	must(0, os.WriteFile(path, must(json.Marshal(map[string]any{"Points": points, "Labels": labels, "Plane": plane})), 0o644))
	script := exec.CommandContext(t.Context(), python, "testdata/reference.py", path)
	script.Stderr = t.Output()
	var want struct{ Silhouette, ADistance, Ours, Theirs, Seconds, CPUSeconds float64 }
	must(0, json.Unmarshal(must(script.Output()), &want))

	t.Logf("t-SNE took %.1f s, and scikit-learn's %.1f s (%.1f s of CPU)", took.Seconds(), want.Seconds, want.CPUSeconds)
	for _, c := range []struct {
		name                 string
		got, want, tolerance float64
	}{
		{"silhouette", d.Silhouette(labels), want.Silhouette, 1e-6},
		{"A-distance", must(diagnose.ADistance(points[:len(points)/2], points[len(points)/2:], 0)), want.ADistance, 0.1},
		{"trustworthiness", want.Ours, want.Theirs, 0.02},
	} {
		if t.Logf("%s: %.7f, and scikit-learn's %.7f", c.name, c.got, c.want); !(math.Abs(c.got-c.want) <= c.tolerance) {
			t.Errorf("the %s is off by more than %g", c.name, c.tolerance)
		}
	}
}

func BenchmarkTSNE(b *testing.B) {
	points, _ := officeLike()
	for b.Loop() {
		must(distances(points).TSNE(b.Context(), "", 0))
	}
}
