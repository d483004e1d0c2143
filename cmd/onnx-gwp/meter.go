package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// How often a log that is not a terminal gets a line.
const logInterval = 15 * time.Second

// A meter shows progress, with the rate and the time left.
type meter struct {
	out *os.File
	bar *progressbar.ProgressBar // of the current stage, on a terminal

	stage         string
	began, logged time.Time
}

func newMeter(out *os.File) *meter { return &meter{out: out} }

func (m *meter) Note(text string) {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
	fmt.Fprintln(m.out, oneLine(text))
}

func (m *meter) Advance(stage string, done, total int) {
	if stage != m.stage {
		m.close()
		m.stage, m.began, m.logged = stage, time.Now(), time.Now()
		if term.IsTerminal(int(m.out.Fd())) && total > 0 {
			m.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(m.out), progressbar.OptionSetDescription(stage),
				progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionThrottle(100*time.Millisecond),
				progressbar.OptionSetWidth(20), progressbar.OptionSetRenderBlankState(true))
		}
	}
	switch elapsed := time.Since(m.began); {
	case done == total:
		m.close()
		if elapsed > time.Second {
			fmt.Fprintf(m.out, "%s: done in %v\n", stage, elapsed.Round(100*time.Millisecond))
		}
	case m.bar != nil:
		_ = m.bar.Set(done)
	case done > 0 && time.Since(m.logged) > logInterval:
		left := elapsed / time.Duration(done) * time.Duration(total-done)
		fmt.Fprintf(m.out, "%s: %d/%d, %.3g/s, %v left\n", stage, done, total, float64(done)/elapsed.Seconds(), left.Round(time.Second))
		m.logged = time.Now()
	}
}

func (m *meter) close() {
	if m.bar != nil {
		_ = m.bar.Clear()
	}
	m.bar, m.stage = nil, ""
}
