package nvidia

import (
	"fmt"
	"path/filepath"

	"github.com/onnx-gwp/onnx-gwp/internal/dynamic"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
)

func loadNVRTC(release int) (l library) {
	l = library{load(fmt.Sprint("libnvrtc.so.", release), "NVRTC", installation(release)), func(status int32) string {
		return text(l.result("nvrtcGetErrorString", status))
	}}
	// NVRTC asks for these by name, and in a pip package does not look beside itself.
	if builtins, _ := filepath.Glob(filepath.Join(filepath.Dir(l.File), "libnvrtc-builtins.so.*")); filepath.IsAbs(l.File) {
		_, _ = dynamic.Open(builtins...) // If they are missing, compiling says so.
	}
	return l
}

func (g *gpu) Compile(source string, kernels []device.Kernel) (routines []device.Routine, err error) {
	err = g.do(func() {
		module := g.driver.create("cuModuleLoadData", machineCode(g.nvrtc, source, g.properties.Capability))
		for _, k := range kernels {
			function := g.driver.create("cuModuleGetFunction", module, k.Name)
			routines = append(routines, &routine{name: k.Name, launch: func(s *stream, arguments []device.Pointer) {
				addresses := make([]*device.Pointer, len(arguments))
				for i := range arguments {
					addresses[i] = &arguments[i]
				}
				g.driver.must("cuLaunchKernel", function, k.Blocks, 1, 1, k.Threads, 1, 1, 0, s.handle, addresses, nil)
			}})
		}
	})
	return routines, err
}

func machineCode(nvrtc library, source string, capability int) []byte {
	program := nvrtc.create("nvrtcCreateProgram", source, "kernels.cu", 0, nil, nil)
	defer nvrtc.try("nvrtcDestroyProgram", &program)
	fetch := func(what string) []byte {
		var size int
		nvrtc.must("nvrtcGet"+what+"Size", program, &size)
		content := make([]byte, size)
		nvrtc.must("nvrtcGet"+what, program, content)
		return content
	}
	options := []*byte{
		dynamic.CString(fmt.Sprint("--gpu-architecture=sm_", capability)),
		dynamic.CString("--std=c++17"),
		// A value that two kernels compute must be the same in both, or the gradient of a maximum finds no winner.
		dynamic.CString("--fmad=false"),
	}
	if status := nvrtc.try("nvrtcCompileProgram", program, len(options), options); status != 0 {
		panic(failure{fmt.Errorf("NVRTC cannot compile for this GPU: %s: %.2000s", nvrtc.explain(status), terminated(fetch("ProgramLog")))})
	}
	return fetch("CUBIN")
}
