package main

import (
	"os/exec"
	"strings"
	"testing"
)

func TestShardsUnderGNUParallelFillOneFolder(t *testing.T) {
	if _, err := exec.LookPath("parallel"); err != nil {
		t.Skip("needs GNU parallel")
	}
	f := newFolder(t)
	f.writeDigits("plain", 20, "plain/%d/%d.png")
	const grid = "compare digits.onnx --source plain --target plain --eval plain --steps 4 --batch 4 --method mcc,none --seeds 2 --csv"
	shards := exec.CommandContext(t.Context(), "parallel", strings.Fields("--will-cite onnx-gwp "+grid+" --shard {}/3 ::: 0 1 2")...)
	shards.Dir = f.dir
	if output, err := shards.CombinedOutput(); err != nil || strings.Count(string(output), "with seed") != 4 {
		t.Fatalf("%v\n%s", err, output)
	}
	joined, alone := f.succeeds(grid), f.succeeds(grid+" -o alone")
	if strings.Contains(joined.stderr.String(), "with seed") || joined.stdout.String() != alone.stdout.String() {
		t.Errorf("the shards gave\n%s%s\nand one process\n%s", &joined.stderr, &joined.stdout, &alone.stdout)
	}
}
