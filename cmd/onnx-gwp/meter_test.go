package main

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestALogGetsPlainPeriodicLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := must(os.Create(filepath.Join(t.TempDir(), "log")))
		defer log.Close()
		m := newMeter(log)
		for done := range 21 {
			m.Advance("Training", done, 20)
			time.Sleep(2 * time.Second)
		}
		const want = "Training: 8/20, 0.5/s, 24s left\nTraining: 16/20, 0.5/s, 8s left\nTraining: done in 40s\n"
		if got := string(must(os.ReadFile(log.Name()))); got != want {
			t.Errorf("got %q", got)
		}
	})
}
