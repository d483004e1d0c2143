package main

import (
	"regexp"
	"testing"
)

func TestAJobThatCannotFitIsRefusedWithABatchThatCan(t *testing.T) {
	const train = "prune digits.onnx --source clean --target clean --steps 4 -o out.onnx --batch "
	f := withCleanSet(t)
	t.Setenv("GOMEMLIMIT", "100MiB") // It counts as a container's limit does.
	f.refuses(`--batch 5000 does not fit: [\d.]+ GB of memory is needed, and [\d.]+ MB is free; --batch \d+ would fit`, train+"5000")
	refused := f.start(train + "5000")
	refused.status()
	f.succeeds(train + regexp.MustCompile(`(\d+) would fit`).FindStringSubmatch(refused.stderr.String())[1])

	t.Setenv("GOMEMLIMIT", "1MiB")
	f.refuses("does not fit, even with --batch 2", train+"32 --method dann")
}
