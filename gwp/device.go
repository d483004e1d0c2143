package gwp

import (
	"cmp"
	"fmt"

	"github.com/onnx-gwp/onnx-gwp/runtime/cpu"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda"
	"github.com/onnx-gwp/onnx-gwp/runtime/engine"
)

// Hardware says where to compute.
type Hardware struct {
	Device string // cpu or cuda; cpu if empty
	// Precision is that of training steps. All else is computed in float32. If it is
	// empty, it is tf32 on a GPU that has that, and otherwise fp32.
	Precision engine.Precision
}

// engines are those of one device.
type engines struct {
	exact, fast engine.Engine
	gpu         string // its name and precision, if it is one
}

// openGPU is a variable so that tests can do without one.
var openGPU = cuda.Open

func (h Hardware) open(threads int) (engines, error) {
	err := cmp.Or(Choice("--device", h.Device, "", "cpu", "cuda"), Choice("--precision", h.Precision, "", engine.FP32, engine.TF32, engine.BF16))
	switch {
	case err != nil:
		return engines{}, err
	case h.Device == "cuda":
		e, err := h.openCUDA()
		if err != nil {
			return engines{}, fmt.Errorf("--device cuda: %w", err)
		}
		return e, nil
	case h.Precision == engine.TF32:
		return engines{}, usage("--precision tf32 needs --device cuda")
	}
	exact, fast := cpu.New(threads), cpu.New(threads)
	fast.BF16 = h.Precision == engine.BF16
	return engines{exact: exact, fast: fast}, fast.Check()
}

func (h Hardware) openCUDA() (engines, error) {
	gpu, err := openGPU()
	if err != nil {
		return engines{}, err
	}
	if h.Precision == "" && gpu.Supports(engine.TF32) == nil {
		h.Precision = engine.TF32
	}
	fast := cuda.Engine{GPU: gpu, Precision: cmp.Or(h.Precision, engine.FP32), Tune: true}
	return engines{
		exact: cuda.Engine{GPU: gpu, Precision: engine.FP32}, fast: fast,
		gpu: fmt.Sprintf("%s, %s, %s", gpu.Name, gpu.Libraries, fast.Precision),
	}, gpu.Supports(fast.Precision)
}
