package cuda

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/device"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/fusion"
	"github.com/onnx-gwp/onnx-gwp/runtime/cuda/kernel"
)

// A task is a step with its routine and its memory.
type task struct {
	*fusion.Step
	code      kernel.Code // empty for a product
	routine   device.Routine
	arguments []argument
}

type argument struct {
	*buffer
	written bool
}

func (p *program) newTask(plan *fusion.Plan, s *fusion.Step) (*task, error) {
	t := &task{Step: s}
	if head := s.Body[0]; fusion.IsProduct(head.Node) {
		a, b := plan.Operand(head.Inputs[0]), plan.Operand(head.Inputs[1])
		t.arguments = []argument{{p.buffer(a), false}, {p.buffer(b), false}, {p.buffer(head), true}}
		return t, nil
	}
	k, err := kernel.New(plan, s, p.gpu.Multiprocessors)
	for _, v := range k.Arguments {
		t.arguments = append(t.arguments, argument{p.buffer(v), k.Written[v]})
	}
	t.code, t.arguments = k.Code, append(t.arguments, argument{&buffer{size: k.Scratch}, true}, argument{&buffer{size: k.Counters, lasting: true}, true})
	return t, err
}

// findRoutines compiles the kernels and chooses the products that the GPU does not have yet.
func (e Engine) findRoutines(tasks []*task, queue device.Queue) (err error) {
	var codes []kernel.Code
	for _, t := range tasks {
		if t.code != (kernel.Code{}) {
			codes = append(codes, t.code)
		}
	}
	if err := e.compileKernels(codes); err != nil {
		return err
	}
	for _, t := range tasks {
		if t.routine = e.kernels[t.code]; t.routine != nil {
			continue
		}
		if t.routine, err = e.product(t, queue); err != nil {
			return err
		}
		t.arguments = append(t.arguments, argument{&buffer{size: t.routine.Workspace()}, true})
	}
	return nil
}

// compileKernels gives each processor a share of the kernels that are new.
func (g *GPU) compileKernels(wanted []kernel.Code) error {
	var codes []kernel.Code
	for _, code := range wanted {
		if g.kernels[code] == nil && !slices.Contains(codes, code) {
			codes = append(codes, code)
		}
	}
	const fewest = 4 // a source costs about as much as that many kernels
	routines := make([]device.Routine, len(codes))
	share := max(fewest, 1+len(codes)/runtime.GOMAXPROCS(0))
	var group errgroup.Group
	for first := 0; first < len(codes); first += share {
		group.Go(func() error {
			source, kernels := []string{kernel.Prelude}, []device.Kernel(nil)
			for i, code := range codes[first:min(first+share, len(codes))] {
				name := fmt.Sprint("kernel", len(g.kernels)+first+i)
				source = append(source, code.Named(name))
				kernels = append(kernels, device.Kernel{Name: name, Blocks: code.Blocks, Threads: code.Threads})
			}
			compiled, err := g.device.Compile(strings.Join(source, "\n"), kernels)
			copy(routines[first:], compiled)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, code := range codes {
		g.kernels[code] = routines[i]
	}
	return nil
}
