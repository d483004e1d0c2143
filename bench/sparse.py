"""Prune a model at several rates, and print its accuracy and latency by both engines.

    sparse.py MODEL DATA CLASSES [PRUNE FLAGS...]

The output is Markdown: a table, and a Mermaid chart with onnxruntime as the flat line.
The pruned models are kept in .cache/sparse, so a second run only measures.
"""

import argparse
import hashlib
import json
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BINARY = ROOT / "bin" / "onnx-gwp"
RATES = (0, 50, 70, 80, 90)
ENGINES = ("native", "ort")


def run(*arguments: str) -> Any:
    command = [str(BINARY), *arguments, "--json"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def pruned(model: str, rate: int, flags: list[str]) -> str:
    if rate == 0:
        return model
    settings = hashlib.sha256(repr([model, *flags]).encode()).hexdigest()[:8]
    path = ROOT / ".cache" / "sparse" / f"{settings}-{rate}.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        run("prune", model, "--rate", f"{rate}%", "-o", str(path), *flags)
    return str(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    for name in ("model", "data", "classes"):
        parser.add_argument(name)
    given, flags = parser.parse_known_args()

    print(
        "| Rate | top-1 | Native, ms | onnxruntime, ms | Ratio |\n| --: | --: | --: | --: | --: |"
    )
    lines: dict[str, list[float]] = {engine: [] for engine in ENGINES}
    for rate in RATES:
        path = pruned(given.model, rate, flags)
        scores = run(
            "eval", path, "--data", given.data, "--classes", given.classes, "--engine", "native"
        )["models"][0]
        for engine in ENGINES:
            speed = run("bench", path, "--batch", "1", "--engine", engine)
            lines[engine].append(round(1000 / speed["images_per_second"], 1))
        ours, theirs = (lines[engine][-1] for engine in ENGINES)
        row = f"| {rate}% | {scores['top1']:.1f} | {ours} | {theirs} | {theirs / ours:.2f} |"
        print(row, flush=True)

    print("\n```mermaid\nxychart-beta")
    print(f'    x-axis "Zeros in the pruned layers, %" {[*RATES]}')
    print(f'    y-axis "Milliseconds" 0 --> {round(1.1 * max(map(max, lines.values())))}')
    for line in lines.values():
        print(f"    line {line}")
    print("```")


if __name__ == "__main__":
    main()
