"""Time a training step on an NVIDIA GPU beside PyTorch's, and print a Markdown table.

    gpu.py [PRECISION...]        bf16 and tf32 by default

Both sides keep their images on the GPU, and count their fastest burst of 20 steps.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable

from compare import BINARY, SECONDS, exported, measure, table_line, vision

BATCH = 64  # 32 images from each domain
BURST = 20
MODES = ("eager", "compiled", "compiled, as one graph")


def time_pytorch(name: str, precision: str) -> dict[str, float]:
    """Train channels last, with cudnn.benchmark and the fused optimiser, in each of the modes."""
    import torch
    from export import build

    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"
    layout = torch.channels_last
    model = build(vision(name).name, pretrained=False).train().to("cuda", memory_format=layout)
    images = torch.randn(BATCH, 3, 224, 224, device="cuda").contiguous(memory_format=layout)
    labels = torch.randint(1000, (BATCH,), device="cuda")
    sgd = torch.optim.SGD(
        model.parameters(), 1e-3, momentum=0.9, weight_decay=1e-3, nesterov=True, fused=True
    )

    def loss() -> torch.Tensor:
        with torch.autocast("cuda", torch.bfloat16, precision == "bf16", cache_enabled=False):
            return torch.nn.functional.cross_entropy(model(images), labels)

    def step(forward: Callable[[], torch.Tensor]) -> None:
        sgd.zero_grad()
        forward().backward()
        sgd.step()

    def rate(run: Callable[[], None]) -> float:
        times: list[float] = []
        while len(times) < 4 or sum(times[1:]) < SECONDS:
            began = time.perf_counter()
            for _ in range(BURST):
                run()
            torch.cuda.synchronize()
            times.append(time.perf_counter() - began)
        return BURST * BATCH / min(times[1:])

    # Capturing needs a stream other than the default one.
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        torch.cuda.synchronize()
        rates = [rate(lambda: step(loss))]
        torch.cuda.reset_peak_memory_stats()  # cudnn.benchmark's trials do not count
        step(loss)
        peak = torch.cuda.max_memory_allocated()
        compiled = torch.compile(loss)
        rates.append(rate(lambda: step(compiled)))
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
            step(compiled)
        rates.append(rate(graph.replay))
    return {**dict(zip(MODES, rates, strict=True)), "device_bytes": peak}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("precisions", nargs="*", metavar="PRECISION", help="bf16, tf32 or fp32")
    parser.add_argument("--models", nargs="+", default=["resnet18", "resnet50"])
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        print(json.dumps(time_pytorch(*arguments.peer)))
        return
    titles = ["Model", "Precision", "images/s", *(f"PyTorch {mode}" for mode in MODES)]
    titles += ["Over eager", "Over the best", "GB", "Eager's GB"]
    print(table_line(titles), table_line(["---"] * 2 + ["--:"] * (len(titles) - 2)), sep="\n")
    for precision in arguments.precisions or ["bf16", "tf32"]:
        for name in arguments.models:
            flags = ["--train", "--device", "cuda", "--precision", precision, "--batch", BATCH]
            flags += ["--json", "--time", f"{SECONDS}s"]
            ours = measure(BINARY, "bench", exported(vision(name)), *flags)
            peer = measure(sys.executable, __file__, "--peer", name, precision)
            speed, rates = ours["images_per_second"], [peer[mode] for mode in MODES]
            cells = [name, precision, *(f"{rate:.0f}" for rate in [speed, *rates])]
            cells += [f"{speed / rates[0]:.2f}", f"{speed / max(rates):.2f}"]
            cells += [f"{side['device_bytes'] / 1e9:.2f}" for side in (ours, peer)]
            print(table_line(cells), flush=True)
    print(f"\n{ours['engine']}")


if __name__ == "__main__":
    main()
