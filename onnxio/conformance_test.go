package onnxio

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/proto"

	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
	"github.com/onnx-gwp/onnx-gwp/runtime/graph"
)

var update = flag.Bool("update", false, "rewrite docs/operators.md")

// refusals are the only grounds on which a case of a supported operator may be refused.
var refusals = []struct{ phrase, ground string }{
	{"values, which are not supported", "other element types, or sequences"},
	{"a cast to", "other element types, or sequences"},
	{"spatial axes", "three spatial axes"},
	{"training mode", "training mode"},
	{"its output", "extra outputs"},
	{"tf_crop_and_resize", "`tf_crop_and_resize`"},
	{"fractional length", "`align_corners` to a fractional length, where ONNX and onnxruntime disagree"},
	{"reduction \"m", "reductions other than `add`"},
	{"repeated subscripts", "diagonals"},
	{"cache of keys", "caches"},
	{"softcap together", "`softcap` with a mask"},
}

type score struct {
	passed, refused int
	grounds         map[string]bool
}

// TestConformance runs the node cases that ship with the onnx package, wherever
// all of a case's operators are supported, and keeps docs/operators.md current.
func TestConformance(t *testing.T) {
	script := "import onnx; print(onnx.__version__, onnx.defs.onnx_opset_version(), onnx.__path__[0], sep='\\n')"
	about := strings.Split(string(must(exec.CommandContext(t.Context(), testenv.ONNXPython(t), "-c", script).Output())), "\n")
	cases := filepath.Join(strings.TrimSpace(about[2]), "backend", "test", "data", "node")

	scores := map[string]*score{}
	for _, entry := range must(os.ReadDir(cases)) {
		dir := filepath.Join(cases, entry.Name())
		file := readMessage[onnxpb.Model](filepath.Join(dir, "model.onnx"))
		op, supported := subjectOf(file)
		if !supported {
			continue
		}
		// A case has the opset in which its operator last changed, so it holds in any later one.
		*file.Opsets[0].Version = max(file.Opsets[0].GetVersion(), oldestOpset)
		if scores[op] == nil {
			scores[op] = &score{grounds: map[string]bool{}}
		}
		t.Run(entry.Name(), func(t *testing.T) { scores[op].add(t, runCase(t, file, filepath.Join(dir, "test_data_set_0"))) })
	}

	const page = "../docs/operators.md"
	want := operatorsPage(about[0], about[1], scores)
	if *update {
		if err := os.WriteFile(page, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(must(os.ReadFile(page))), want); diff != "" {
		t.Errorf("%s is out of date; run this test with -update:\n%s", page, diff)
	}
}

// subjectOf names the operator that a case is about, or "" if it has several nodes.
func subjectOf(file *onnxpb.Model) (op string, supported bool) {
	supported = true
	visitNodes(file.Graph.Nodes, func(node *onnxpb.Node) {
		supported = supported && isStandard(node.GetDomain()) && operators[node.GetOp()] != nil
	})
	if len(file.Graph.Nodes) == 1 {
		op = file.Graph.Nodes[0].GetOp()
	}
	return op, supported
}

func (s *score) add(t *testing.T, refusal error) {
	if refusal == nil {
		s.passed++
		return
	}
	s.refused++
	for _, r := range refusals {
		if strings.Contains(refusal.Error(), r.phrase) {
			s.grounds[r.ground] = true
			return
		}
	}
	t.Error(refusal)
}

func readMessage[T any, P interface {
	*T
	proto.Message
}](path string) P {
	message := P(new(T))
	return must(message, proto.Unmarshal(must(os.ReadFile(path)), message))
}

// runCase returns the error that the case is refused with. The cases pass shapes
// and axes as inputs, so those that must be constants are made initializers.
func runCase(t *testing.T, file *onnxpb.Model, dir string) error {
	m, err := Parse("case", must(proto.Marshal(file)))
	if err != nil {
		return err
	}
	if err := m.Check(); err != nil {
		return err
	}
	var inputs []graph.Tensor
	var supplied []*onnxpb.Tensor
	for i, v := range file.Graph.Inputs {
		if slices.ContainsFunc(m.Inputs(), func(input Value) bool { return input.Name == v.GetName() }) {
			stored := readMessage[onnxpb.Tensor](filepath.Join(dir, fmt.Sprintf("input_%d.pb", i)))
			stored.Name, supplied = v.Name, append(supplied, stored)
			inputs = append(inputs, graph.Tensor{Shape: stored.Shape(), Data: onnxpb.Decode[float32](stored)})
		}
	}
	outputs, err := evaluator(byReference).run(m, inputs...)
	if err != nil {
		if !strings.Contains(err.Error(), "must be a constant") || supplied == nil {
			return err
		}
		file.Graph.Initializers = append(file.Graph.Initializers, nextToFix(supplied, err))
		return runCase(t, file, dir)
	}
	for i, got := range outputs {
		expectConforms(t, got, readMessage[onnxpb.Tensor](filepath.Join(dir, fmt.Sprintf("output_%d.pb", i))))
	}
	return nil
}

// nextToFix is the input that the error names, or else the last.
func nextToFix(supplied []*onnxpb.Tensor, err error) *onnxpb.Tensor {
	for _, t := range supplied {
		if strings.Contains(err.Error(), fmt.Sprintf("input %q", t.GetName())) {
			return t
		}
	}
	return supplied[len(supplied)-1]
}

func expectConforms(t *testing.T, got graph.Tensor, want *onnxpb.Tensor) {
	if !got.Shape.Equal(want.Shape()) {
		t.Fatalf("%s has the shape %v, want %v", want.GetName(), got.Shape, want.Shape())
	}
	// ONNX's own tolerance, widened for results that it rounds to 16 bits and we do not.
	tolerance := map[onnxpb.Element]float64{onnxpb.Float16: 3e-3, onnxpb.BFloat16: 1e-2}[want.Type()] + 1e-3
	for i, w := range onnxpb.Convert[float64](onnxpb.Decode[float32](want)) {
		g := float64(got.Data[i])
		if g != w && !(math.IsNaN(g) && math.IsNaN(w)) && !(math.Abs(g-w) <= 1e-6+tolerance*math.Abs(w) && !math.IsInf(w, 0)) {
			t.Fatalf("%s[%d] is %v, want %v", want.GetName(), i, g, w)
		}
	}
}

const operatorsIntroduction = `# Operators

<!-- Generated by: go test ./onnxio -run TestConformance -update -->

onnx-gwp runs and differentiates these %d operators, in opsets %d to %s, and inlines local functions.
[models.md](models.md) has the rules that apply to all of them.

The counts are of the node conformance cases in onnx %s that use only these operators:
%d pass and %d are refused with an error. None gives a wrong answer. Where a case passes a shape, axis or
condition as an input, it is made a constant first. Of those cases, %d that pass and %d that are refused
have several nodes, and so are not in the tables.
`

func operatorsPage(version, opset string, scores map[string]*score) string {
	var total score
	for _, s := range scores {
		total.passed, total.refused = total.passed+s.passed, total.refused+s.refused
	}
	var page strings.Builder
	fmt.Fprintf(&page, operatorsIntroduction, len(operators), oldestOpset, strings.TrimSpace(opset), strings.TrimSpace(version),
		total.passed, total.refused, scores[""].passed, scores[""].refused)
	for _, f := range families {
		fmt.Fprintf(&page, "\n## %s\n\n| Operator | Pass | Refused | Refused for |\n|---|--:|--:|---|\n", f.name)
		for _, op := range slices.Sorted(maps.Keys(f.operators)) {
			s := scores[op]
			if s == nil {
				s = &score{}
			}
			fmt.Fprintf(&page, "| %s | %d | %d | %s |\n", op, s.passed, s.refused, strings.Join(slices.Sorted(maps.Keys(s.grounds)), "; "))
		}
	}
	return page.String()
}
