//go:build full && linux

package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
)

// A cost is in seconds of processor time, and megabytes at the peak.
type cost struct{ seconds, megabytes float64 }

func (f folder) cost(command string) cost {
	// Linux starts a child's peak at its parent's, so that is reset.
	debug.FreeOSMemory()
	must(0, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	state := f.succeeds(command).ProcessState
	return cost{(state.UserTime() + state.SystemTime()).Seconds(), float64(state.SysUsage().(*syscall.Rusage).Maxrss<<10) / 1e6}
}

// costOf trains on so many times the images of Office-31: Amazon's as the source, and the others as the target.
func costOf(t *testing.T, times, steps int) cost {
	f := newFolder(t)
	for set, count := range map[string]int{"plain": 2817, "cluttered": 795 + 498} {
		for i := range times * count {
			f.write(fmt.Sprintf("%s/%d/%d.png", set, i%10, i), digit(set, i%1000))
		}
	}
	c := f.cost(fmt.Sprint("prune digits.onnx --source plain --target cluttered --eval cluttered --threads 1 --checkpoint-every 1s --steps ", steps))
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

func TestImagesCostOnlyTheirNames(t *testing.T) {
	f := newFolder(t)
	f.writeDigits("plain", 600, "plain/%d/%d.png")
	f.writeDigits("cluttered", 600, "cluttered/%d/%d.png")
	megabytes := func(copies int) float64 {
		var list strings.Builder
		for c := range copies {
			link := fmt.Sprintf("copy%d-of-%d", c, copies)
			must(0, os.Symlink("plain", f.path(link)))
			for i := range 600 {
				fmt.Fprintf(&list, "%s/%d/%d.png %[2]d\n", link, i%10, i)
			}
		}
		f.write("list.txt", []byte(list.String()))
		c := f.cost("prune digits.onnx --source list.txt --target cluttered --threads 1 --steps 200")
		t.Logf("%d images: %.1f s, %.0f MB", 600*copies, c.seconds, c.megabytes)
		return c.megabytes
	}
	few := megabytes(1)
	// The pixels of one of these would take 3 KB.
	if each := 1e6 * (megabytes(1000) - few) / 600_000; each > 500 {
		t.Errorf("%.0f bytes for each image", each)
	}
}
