package gwp

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/onnx-gwp/onnx-gwp/internal/atomicfile"
)

// Format 1 has the same fields, and tells of earlier defaults.
const outcomeFormat = 2

// A run is one of a comparison. Its file is named by its settings, so grids and shards can share a folder.
type run struct {
	folder   string
	settings map[string]string
}

// An outcome is what a run leaves in its file, as JSON. Every later release must read it.
type outcome struct {
	Format   int               `json:"format"`
	Settings map[string]string `json:"settings"`
	// Accuracies are those of the models that the run got to, by name.
	Accuracies map[string]accuracies `json:"accuracies"`
	// Diverged says why there are no more.
	Diverged string `json:"diverged,omitempty"`
}

type accuracies struct {
	Top1     float64 `json:"top1"`
	PerClass float64 `json:"mean_per_class"`
}

func (r run) path() string {
	settings, _ := json.Marshal(r.settings) // in the order of their names
	return filepath.Join(r.folder, fmt.Sprintf("%.10x.json", sha256.Sum256(settings)))
}

// load returns nil for a run that has not finished.
func (r run) load() (*outcome, error) { return loadOutcome(r.path()) }

func loadOutcome(path string) (*outcome, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var o outcome
	if err := json.Unmarshal(data, &o); o.Format > outcomeFormat {
		return nil, fmt.Errorf("%s has format %d, from a later onnx-gwp: upgrade to read it", path, o.Format)
	} else if err != nil || o.Format < 1 {
		return nil, fmt.Errorf("%s is damaged: delete it to make that run again", path)
	}
	return &o, nil
}

func (r run) save(models []*Model, divergence error) error {
	o := outcome{Format: outcomeFormat, Settings: r.settings, Accuracies: map[string]accuracies{}}
	for _, m := range models {
		o.Accuracies[m.Name] = accuracies{*m.Top1, *m.PerClass}
	}
	if divergence != nil {
		o.Diverged = divergence.Error()
	}
	data, err := json.MarshalIndent(o, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.WriteChunks(r.path(), data)
}
