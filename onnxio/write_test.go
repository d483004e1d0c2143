package onnxio

import (
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/onnx-gwp/onnx-gwp/internal/testenv"
	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// expectValid runs ONNX's checker, shape inference included.
func expectValid(t *testing.T, paths ...string) {
	t.Helper()
	script := "import onnx, sys\nfor path in sys.argv[1:]: onnx.checker.check_model(path, full_check=True)"
	check := exec.CommandContext(t.Context(), testenv.ONNXPython(t), append([]string{"-c", script}, paths...)...)
	if report, err := check.CombinedOutput(); err != nil {
		t.Errorf("onnx.checker: %v\n%s", err, report)
	}
}

func TestWriteKeepsWhatDidNotChange(t *testing.T) {
	b := classifier(onnxpb.Float32)
	filters, gain := b.Graph.Initializers[0], b.Graph.Initializers[1]
	gain.Floats, gain.Raw = onnxpb.Decode[float32](gain), nil
	gain.Floats[0] = math.SmallestNonzeroFloat32
	unknown := protowire.AppendString(protowire.AppendTag(nil, 999, protowire.BytesType), "from the future")
	for _, message := range []proto.Message{b.Model, b.Graph, b.Graph.Nodes[0], b.Graph.Inputs[0], filters} {
		message.ProtoReflect().SetUnknown(unknown)
	}

	m := parse(b)
	conv := m.Layers()[0]
	original := conv.Weight.Data[0]
	conv.Weight.Data[0], conv.Bias.Data[0] = 1, 1
	if slices.Equal(must(os.ReadFile(written(t, m))), b.Bytes()) {
		t.Error("a change was not written")
	}
	conv.Weight.Data[0], conv.Bias.Data[0] = original, 0
	m.Round()
	if !slices.Equal(must(os.ReadFile(written(t, m))), b.Bytes()) {
		t.Error("with the change undone, the file differs from the original")
	}
}

func TestWriteRoundsToTheFilesOwnType(t *testing.T) {
	trained := floats{1 + 0x1p-9 + 0x1p-20, 1e-40, -5e-5, 1e-5}
	for element, want := range map[onnxpb.Element]floats{
		onnxpb.Float16:  {1 + 0x1p-9, 0, -0x1p-14, 0},
		onnxpb.BFloat16: {1, 0, -0x1.a4p-15, 0x1.5p-17},
		onnxpb.Float32:  {trained[0], 0, -5e-5, 1e-5},
		onnxpb.Float64:  {trained[0], 0, -5e-5, 1e-5},
	} {
		m := parse(classifier(element))
		conv := m.Layers()[0]
		copy(conv.Weight.Data, trained)
		copy(conv.Bias.Data, trained)
		again := must(Read(written(t, m)))
		if !slices.Equal(conv.Weight.Data[:4], trained) {
			t.Errorf("%v: writing changed a variable", element)
		}
		m.Round()
		for _, l := range []*Layer{conv, again.Layers()[0]} {
			if !slices.Equal(l.Weight.Data[:4], want) || !slices.Equal(l.Bias.Data[:4], want) {
				t.Errorf("%v: got weights %v and a bias %v, want %v", element, l.Weight.Data[:4], l.Bias.Data[:4], want)
			}
		}
		for _, stored := range again.variables {
			if stored.Type() != element {
				t.Errorf("%v: %s was written as %v", element, stored.name, stored.Type())
			}
		}
	}
}

func TestWriteRefusesWhatIsNotFinite(t *testing.T) {
	for element, bad := range map[onnxpb.Element]float32{
		onnxpb.Float32: float32(math.Inf(1)), onnxpb.BFloat16: float32(math.NaN()), onnxpb.Float16: 70_000,
	} {
		m, path := parse(classifier(element)), save(t, "out.onnx", []byte("earlier"))
		m.Layers()[0].Weight.Data[3] = bad
		_, err := m.Write(path)
		expectError(t, err, "out.onnx", `"filters" are not all finite`)
		if string(must(os.ReadFile(path))) != "earlier" || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
			t.Errorf("%v: a failed write left a trace", element)
		}
	}
}

func TestWriteToAMissingFolder(t *testing.T) {
	_, err := parse(classifier(onnxpb.Float32)).Write(filepath.Join(t.TempDir(), "absent", "out.onnx"))
	expectError(t, err, "cannot write", "out.onnx")
}

func TestLargeModelsGetASideFile(t *testing.T) {
	m, dir := parse(classifier(onnxpb.Float32)), t.TempDir()
	path := filepath.Join(dir, "out.onnx")
	for _, c := range []struct{ limit, files int }{{1000, 2}, {maxFileBytes, 1}, {1000, 2}, {1000, 2}} {
		perturb(m)
		files := must(m.write(path, c.limit))
		again := must(Read(path))
		if present := must(os.ReadDir(dir)); len(present) != c.files || !slices.Equal(again.Files(), files) {
			t.Fatalf("wrote %v and read %v, in a folder of %v", files, again.Files(), present)
		}
		expectClose(t, "weights", again.Layers()[0].Weight.Data, m.Layers()[0].Weight.Data, 0)
	}
	expectAgreement(t, m, path)
	expectValid(t, path)
}

func TestAFailureAfterTheSideFileLeavesTheEarlierModel(t *testing.T) {
	m, dir := parse(classifier(onnxpb.Float32)), t.TempDir()
	path := filepath.Join(dir, "out.onnx")
	earlier, weights := must(m.write(path, 1000)), slices.Clone(m.Layers()[0].Weight.Data)

	// A kill between the two files leaves a new side file, and nothing else.
	perturb(m)
	var draft edits
	m.storeVariables(&draft)
	must(m.writeSideFile(path, &draft))
	draft.undo()
	if again := must(Read(path)); !slices.Equal(again.Files(), earlier) || !slices.Equal(again.Layers()[0].Weight.Data, weights) {
		t.Errorf("the earlier model changed")
	}

	// The model cannot take the place of a folder, so its side file is taken back.
	blocked := filepath.Join(t.TempDir(), "out.onnx")
	must(0, os.Mkdir(blocked, 0o700))
	_, err := m.write(blocked, 1000)
	expectError(t, err, "cannot write")
	if left := must(os.ReadDir(filepath.Dir(blocked))); len(left) != 1 {
		t.Errorf("the folder has %v", left)
	}
}

func TestOldFilesListANewBiasAsAnInput(t *testing.T) {
	b := classifier(onnxpb.Float32)
	b.Model.IrVersion = new(int64(3))
	for _, stored := range b.Graph.Initializers {
		b.Graph.Inputs = append(b.Graph.Inputs, onnxpb.NewValue(stored.GetName(), stored.Type(), stored.Shape()...))
	}
	m := parse(b)
	perturb(m)
	path := written(t, m)
	if inputs := must(Read(path)).Inputs(); len(inputs) != 1 {
		t.Errorf("the inputs are now %v", inputs)
	}
	expectAgreement(t, m, path)
	expectValid(t, path)
}
