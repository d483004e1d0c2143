"""Time onnx-gwp beside PyTorch and onnxruntime, and print Markdown tables of the ratios.

    compare.py [SUITE...]        training, untuned and inference by default

Each measurement is a process of its own, and counts its fastest run after one to warm up.
The two sides take turns, and each keeps its best round.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXPORTS = ROOT / ".cache" / "bench"
BINARY = ROOT / "bin" / "onnx-gwp"
SECONDS = 2  # of timing in each measurement, unless three runs take longer


@dataclass(frozen=True)
class Case:
    name: str  # as export.py takes it
    batch: int = 32
    size: int = 224
    train: bool = True
    precision: str = "fp32"


def vision(name: str, batch: int = 32, size: int = 224, *, train: bool = True) -> Case:
    return Case(f"torchvision/{name}", batch, size, train)


CONVOLUTIONAL = ("resnet18", "resnet50", "mobilenet_v2")
TRAINING = [*map(vision, CONVOLUTIONAL), vision("alexnet"), Case("vit_tiny_patch16_224")]
SUITES = {
    "training": TRAINING,
    "bf16": [replace(case, precision="bf16") for case in TRAINING],
    "untuned": [
        vision("resnext50_32x4d", 8, 160),
        vision("efficientnet_b0", 16, 192),
        vision("densenet121", 16, 128),
        vision("regnet_y_400mf", 4, 320),
        vision("resnet34", 64, 32),
        vision("mnasnet1_0", 64, 96),
    ],
    "inference": [vision(name, batch, train=False) for name in CONVOLUTIONAL for batch in (1, 32)],
    "families": [
        vision("vgg11", 8, 128),
        Case("inception_v3", 8, 160),
        vision("squeezenet1_1", 16),
        vision("shufflenet_v2_x1_0", 16),
        vision("mobilenet_v3_small", 16),
        vision("convnext_tiny", 8, 128),
        vision("swin_t", 4),
    ],
}


def time_pytorch(case: Case) -> dict[str, float]:
    """Train in PyTorch's fastest mode on a CPU: channels last, and not compiled."""
    import torch
    from export import build

    model = build(case.name, pretrained=False).train()
    model = model.to(memory_format=torch.channels_last)
    images = torch.randn(case.batch, 3, case.size, case.size)
    images = images.contiguous(memory_format=torch.channels_last)
    labels = torch.randint(1000, (case.batch,))
    sgd = torch.optim.SGD(model.parameters(), 1e-3, momentum=0.9, weight_decay=1e-3, nesterov=True)
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < SECONDS:
        began = time.perf_counter()
        sgd.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=case.precision == "bf16"):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        sgd.step()
        times.append(time.perf_counter() - began)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {
        "images_per_second": case.batch / min(times[1:]),
        "peak_bytes": peak if sys.platform == "darwin" else peak << 10,
    }


def time_onnxruntime(case: Case) -> dict[str, float]:
    import numpy as np
    import onnxruntime

    session = onnxruntime.InferenceSession(str(exported(case)), providers=["CPUExecutionProvider"])
    images = np.random.default_rng(0).normal(size=(case.batch, 3, case.size, case.size))
    feed = {session.get_inputs()[0].name: images.astype(np.float32)}
    times: list[float] = []
    while len(times) < 4 or sum(times[1:]) < SECONDS:
        began = time.perf_counter()
        session.run(None, feed)
        times.append(time.perf_counter() - began)
    return {"images_per_second": case.batch / min(times[1:])}


def exported(case: Case) -> Path:
    """Export with an open batch size, since onnxruntime takes only what the file allows."""
    folder = EXPORTS / str(case.size)
    path = folder / f"{Path(case.name).name}.onnx"
    if not path.exists():
        flags = ["--untrained", "--any-batch", "--size", str(case.size)]
        script = ROOT / "bench" / "export.py"
        subprocess.run(
            [sys.executable, script, folder, case.name, *flags], check=True, capture_output=True
        )
    return path


def measure(*command: object) -> dict[str, float]:
    output = subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout
    result: dict[str, float] = json.loads(output)
    return result


def row(case: Case, rounds: int) -> str:
    flags = ["--json", "--time", f"{SECONDS}s", "--batch", case.batch] + ["--train"] * case.train
    commands = (
        [BINARY, "bench", exported(case), "--precision", case.precision, *flags],
        [sys.executable, __file__, "--peer", json.dumps(vars(case))],
    )
    turns = [[measure(*command) for command in commands] for _ in range(rounds)]
    ours, peer = (max(s, key=lambda r: r["images_per_second"]) for s in zip(*turns, strict=True))
    speeds = ours["images_per_second"], peer["images_per_second"]
    cells = [Path(case.name).name, f"{case.batch} x {case.size}"]
    cells += [f"{speeds[0]:.1f}", f"{speeds[1]:.1f}", f"{speeds[0] / speeds[1]:.2f}"]
    cells += [f"{ours['gflops'] / ours['peak_gflops']:.0%}"]
    if case.train:
        sizes = ours["peak_bytes"] / 1e9, peer["peak_bytes"] / 1e9
        cells += [f"{sizes[0]:.2f}", f"{sizes[1]:.2f}", f"{sizes[0] / sizes[1]:.2f}"]
    return table_line(cells)


def table_line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        case = Case(**json.loads(arguments.peer))
        print(json.dumps((time_pytorch if case.train else time_onnxruntime)(case)))
        return
    for suite in arguments.suites or ["training", "untuned", "inference"]:
        train = SUITES[suite][0].train
        peer = "PyTorch" if train else "onnxruntime"
        titles = ["Model", "Batch x side", "images/s", peer, "Ratio", "Of peak"]
        titles += ["GB", peer, "Ratio"] * train
        print(f"\n{suite}, on {os.cpu_count()} processors\n")
        print(table_line(titles), table_line(["---"] + ["--:"] * (len(titles) - 1)), sep="\n")
        for case in SUITES[suite]:
            print(row(case, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
