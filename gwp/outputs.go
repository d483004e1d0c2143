package gwp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/gofrs/flock"
)

// claimOutputs makes sure that this run can write its outputs, and that no other does.
func (j *job) claimOutputs(context.Context) error {
	sparse, redense := j.paths()
	paths := []string{sparse}
	if j.regrows() {
		paths = append(paths, redense)
	}
	for _, path := range paths {
		if err := j.claim(path); err != nil {
			return fmt.Errorf("cannot write %s: %w; choose another file with -o", path, withoutPath(err))
		}
		removeDrafts(path)
	}
	return nil
}

func (j *job) claim(path string) error {
	if existing, err := os.Stat(path); err == nil {
		if !existing.Mode().IsRegular() {
			return errors.New("it is not a plain file")
		}
		for _, file := range append(j.model.Files(), j.Source, j.Target, j.Eval, j.Classes) {
			if input, err := os.Stat(file); err == nil && os.SameFile(input, existing) {
				return errors.New("it is an input, and those are never overwritten")
			}
		}
	}
	dir, hidden := filepath.Dir(path), "."+filepath.Base(path)
	// The probe's name is as long as that of any draft.
	probe, err := os.CreateTemp(dir, hidden+checkpointSuffix+"000000000")
	if err != nil {
		return err
	}
	if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil {
		return err
	}
	// The system drops the lock however the process ends, so a file left behind does no harm.
	lock := flock.New(filepath.Join(dir, hidden+".lock"), flock.SetPermissions(0o666))
	if ours, err := lock.TryLock(); err != nil {
		return err
	} else if !ours {
		return errors.New("another run is writing it")
	}
	j.locks = append(j.locks, lock)
	return nil
}

func (j *job) releaseOutputs() {
	for _, lock := range j.locks {
		_ = lock.Close()
		_ = os.Remove(lock.Path())
	}
}

// removeDrafts frees the space of models, side files and checkpoints that a
// killed run had half written. What cannot be removed is only untidy.
func removeDrafts(path string) {
	draft, err := regexp.Compile(`^\.` + regexp.QuoteMeta(filepath.Base(path)) + `(\.checkpoint|\.[0-9a-f]{16}\.data)?[0-9]{8,}$`)
	entries, _ := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if err == nil && draft.MatchString(entry.Name()) {
			_ = os.Remove(filepath.Join(filepath.Dir(path), entry.Name()))
		}
	}
}

// withoutPath suits messages that name the file themselves, and not its draft.
func withoutPath(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return cause.Err
	}
	return err
}
