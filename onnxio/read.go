package onnxio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/onnx-gwp/onnx-gwp/onnxio/onnxpb"
)

// Read loads a model with its side files, and checks that it is well formed.
// [Model.Check] says whether it can also be lowered.
func Read(path string) (*Model, error) {
	m := &Model{name: path, files: []string{path}}
	data, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, withoutPath(err))
	}
	return m.load(data)
}

// Parse is [Read] for a self-contained model in memory. Errors start with name.
func Parse(name string, data []byte) (*Model, error) { return (&Model{name: name}).load(data) }

func readFile(path string) ([]byte, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("is a folder, not an ONNX file")
	case info.Size() > maxFileBytes:
		return nil, errors.New("is over the 2 GB that an ONNX file can hold; larger models keep their weights in a side file")
	}
	return os.ReadFile(path)
}

// withoutPath suits messages that name the file themselves.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return pathError.Err
	}
	return err
}

func (m *Model) load(data []byte) (_ *Model, err error) {
	defer m.blame(&err)
	m.file = &onnxpb.Model{}
	// A subgraph lies three messages deep: node, attribute, graph.
	err = proto.UnmarshalOptions{RecursionLimit: 3*maxNesting + 16}.Unmarshal(data, m.file)
	if err != nil || m.file.Graph == nil || len(m.file.Opsets) == 0 {
		return nil, diagnose(data)
	}
	for _, t := range tensorsOf(m.file) {
		if err := m.loadTensor(t); err != nil {
			return nil, fmt.Errorf("tensor %q: %w", t.GetName(), err)
		}
	}
	err = try(func() {
		m.expandSparse()
		m.link()
		m.findWeights()
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (m *Model) loadTensor(t *onnxpb.Tensor) error {
	if err := try(func() { checkShape(t.Shape()) }); err != nil {
		return err
	}
	if t.GetLocation() == inSideFile {
		if err := m.loadExternal(t); err != nil {
			return err
		}
	}
	return t.CheckData()
}

const lfsPointer = "version https://git-lfs"

// impostors are the files that people mistake for a model, by how they start.
var impostors = []struct{ start, verdict string }{
	{lfsPointer, "is a Git LFS pointer, not the model itself; fetch that with `git lfs pull`"},
	{"PK\x03\x04", "is a zip archive, such as a PyTorch checkpoint, not an ONNX model; export one with torch.onnx.export"},
	{"\x80\x02", "is a pickle, such as a PyTorch checkpoint, not an ONNX model; export one with torch.onnx.export"},
	{"\x80\x04", "is a pickle, such as a PyTorch checkpoint, not an ONNX model; export one with torch.onnx.export"},
	{"\x89HDF", "is an HDF5 file, such as a Keras model, not an ONNX model; convert it with tf2onnx"},
	{"\x1f\x8b", "is compressed with gzip; unpack it first"},
	{"<", "is a web page, not an ONNX model; download the raw file"},
}

// diagnose says why data is not a model.
func diagnose(data []byte) error {
	if len(data) == 0 {
		return errors.New("is empty")
	}
	for _, impostor := range impostors {
		if bytes.HasPrefix(bytes.TrimSpace(data), []byte(impostor.start)) {
			return errors.New(impostor.verdict)
		}
	}
	const irVersionTag = 0x08 // Every exporter writes this field first.
	if data[0] != irVersionTag {
		return errors.New("is not an ONNX model")
	}
	for rest := data; len(rest) > 0; {
		_, _, length := protowire.ConsumeField(rest)
		if length < 0 && errors.Is(protowire.ParseError(length), io.ErrUnexpectedEOF) {
			return fmt.Errorf("is cut short after %d bytes; copy or download it again", len(data))
		}
		if length < 0 {
			break
		}
		rest = rest[length:]
	}
	return fmt.Errorf("is damaged, cut short, or nests subgraphs over the limit of %d deep", maxNesting)
}

// visitNodes calls visit for each node, those of subgraphs included.
func visitNodes(nodes []*onnxpb.Node, visit func(*onnxpb.Node)) {
	for _, node := range nodes {
		visit(node)
		for _, a := range node.Attributes {
			visitNodes(a.GetGraph().GetNodes(), visit)
		}
	}
}

// tensorsOf lists every tensor in a file.
func tensorsOf(file *onnxpb.Model) []*onnxpb.Tensor {
	var tensors []*onnxpb.Tensor
	collect := func(node *onnxpb.Node) {
		for _, a := range node.Attributes {
			tensors = append(tensors, a.GetGraph().GetInitializers()...)
			if a.Tensor != nil {
				tensors = append(tensors, a.Tensor)
			}
		}
	}
	tensors = append(tensors, file.Graph.Initializers...)
	visitNodes(file.Graph.Nodes, collect)
	for _, f := range file.Functions {
		visitNodes(append([]*onnxpb.Node{{Attributes: f.Defaults}}, f.Nodes...), collect)
	}
	return tensors
}
