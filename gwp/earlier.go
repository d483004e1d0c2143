package gwp

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/onnx-gwp/onnx-gwp/finetune/adapt"
	"github.com/onnx-gwp/onnx-gwp/progress"
)

// Checkpoints and comparisons hold the settings that the defaults came to, and up to 0.3 two
// of those were others. Work that was begun under them is finished under them.

func (o Options) withEarlierDefaults() Options {
	if o.Method.Loss == nil {
		o.Method = adapt.MI
	}
	o.LearningRate = cmp.Or(o.LearningRate, 0.01)
	return o
}

// followCheckpoint takes those defaults if they fit a checkpoint better. It returns what still differs.
func (j *job) followCheckpoint(ctx context.Context, stored map[string]string) (_ []string, err error) {
	found := differences(stored, j.keeper.settings)
	if found == nil {
		return nil, nil
	}
	earlier := j.asked.withEarlierDefaults()
	if j.LearningRate = earlier.LearningRate; j.target != nil {
		j.Method = earlier.Method
	}
	if j.keeper.settings, err = j.identity(); err != nil {
		return nil, err
	}
	left := differences(stored, j.keeper.settings)
	if left == nil {
		progress.Note(ctx, "The checkpoint has --method %s and --lr %g, so the run keeps them.", j.Method.Name, j.LearningRate)
	}
	if len(left) < len(found) {
		return left, nil
	}
	return found, nil
}

// planAsBegun plans the grid, under those defaults if its folder has such runs of format 1.
func (g *Grid) planAsBegun(ctx context.Context) ([]*trunk, error) {
	present, err := g.plan(ctx, func(o Options) Options { return o })
	if err != nil || !holdsFormat1(g.Folder) {
		return present, err
	}
	earlier, err := g.plan(ctx, Options.withEarlierDefaults)
	if err != nil {
		return nil, err
	}
	for i, t := range earlier {
		begun := func(seed uint64) bool {
			control := t.run(Variant{}, seed)
			o, _ := control.load()
			return o != nil && o.Format == 1 && control.path() != present[i].run(Variant{}, seed).path()
		}
		if slices.ContainsFunc(g.Seeds, begun) {
			progress.Note(ctx, "%s was begun when the defaults were --method mi and --lr 0.01, so it keeps them. For the present ones give a new -o.", g.Folder)
			return earlier, nil
		}
	}
	return present, nil
}

func holdsFormat1(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		o, _ := loadOutcome(filepath.Join(folder, entry.Name()))
		return o != nil && o.Format == 1
	})
}
