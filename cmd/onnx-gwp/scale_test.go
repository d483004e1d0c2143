//go:build full && linux

package main

import (
	"fmt"
	"syscall"
	"testing"
)

// A cost is in seconds of processor time, and megabytes at the peak.
type cost struct{ seconds, megabytes float64 }

// costOf trains on so many times the images of Office-31: Amazon's as the source, and the others as the target.
func costOf(t *testing.T, times, steps int) cost {
	f := newFolder(t)
	for set, count := range map[string]int{"plain": 2817, "cluttered": 795 + 498} {
		for i := range times * count {
			f.write(fmt.Sprintf("%s/%d/%d.png", set, i%10, i), digit(set, i%1000))
		}
	}
	run := f.succeeds(fmt.Sprint("prune digits.onnx --source plain --target cluttered --eval cluttered --threads 1 --checkpoint-every 1s --steps ", steps))
	state := run.ProcessState
	c := cost{(state.UserTime() + state.SystemTime()).Seconds(), float64(state.SysUsage().(*syscall.Rusage).Maxrss<<10) / 1e6}
	t.Logf("%d images, %d steps: %.1f s, %.0f MB", times*4110, steps, c.seconds, c.megabytes)
	return c
}

func TestCostGrowsNoFasterThanTheJob(t *testing.T) {
	base := costOf(t, 1, 200)
	for name, larger := range map[string]cost{"images": costOf(t, 10, 200), "steps": costOf(t, 1, 2000)} {
		if larger.seconds > 12*base.seconds || larger.megabytes > 1.5*base.megabytes {
			t.Errorf("ten times the %s cost %+v, against %+v", name, larger, base)
		}
	}
}
