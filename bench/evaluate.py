"""Score and time `onnx-gwp eval` by both engines, beside a loop over onnxruntime and Pillow.

    evaluate.py MODEL FOLDER CLASSES

MODEL takes one 224x224 image with ImageNet's preprocessing. Each side is a process of its
own, timed from start to end, so `eval` pays for its latency runs and for gzip too.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

BINARY = Path(__file__).resolve().parent.parent / "bin" / "onnx-gwp"


def score(model: str, folder: Path, classes: Path) -> dict[str, float]:
    import numpy as np
    import onnxruntime
    from PIL import Image

    mean = np.array([0.485, 0.456, 0.406], np.float32)
    deviation = np.array([0.229, 0.224, 0.225], np.float32)
    outputs = {name: i for i, name in enumerate(classes.read_text().split())}
    session = onnxruntime.InferenceSession(model)
    name = session.get_inputs()[0].name
    ranks: dict[str, list[int]] = {}
    for path in sorted(folder.glob("*/*")):
        photo = Image.open(path).convert("RGB")
        width, height = (256 * side // min(photo.size) for side in photo.size)
        left, top = round((width - 224) / 2), round((height - 224) / 2)
        resized = photo.resize((width, height), Image.Resampling.BILINEAR)
        pixels = np.asarray(resized.crop((left, top, left + 224, top + 224)), np.float32)
        batch = ((pixels / 255 - mean) / deviation).transpose(2, 0, 1)[None]
        scores = session.run(None, {name: batch})[0][0]
        label = path.parent.name
        ranks.setdefault(label, []).append(int((scores > scores[outputs[label]]).sum()))
    every = np.concatenate(list(ranks.values()))
    return {
        "top1": 100 * float(np.mean(every == 0)),
        "top5": 100 * float(np.mean(every < 5)),
        "mean_per_class": 100 * sum(r.count(0) / len(r) for r in ranks.values()) / len(ranks),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "folder", "classes"):
        parser.add_argument(name)
    parser.add_argument("--python-only", action="store_true", help="print its scores as JSON")
    given = parser.parse_args()
    if given.python_only:
        print(json.dumps(score(given.model, Path(given.folder), Path(given.classes))))
        return

    ours = [str(BINARY), "eval", given.model, "--data", given.folder, "--classes", given.classes]
    print("| | top-1 | top-5 | Per class | Seconds |\n| --- | --: | --: | --: | --: |")
    for side, command in {
        "Python": [sys.executable, *sys.argv, "--python-only"],
        "`--engine ort`": [*ours, "--json", "--engine", "ort"],
        "`--engine native`": [*ours, "--json", "--engine", "native"],
    }.items():
        began = time.perf_counter()
        result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        seconds = time.perf_counter() - began
        scores = result.get("models", [result])[0]
        cells = [f"{scores[key]:.2f}" for key in ("top1", "top5", "mean_per_class")]
        print("|", " | ".join([side, *cells, f"{seconds:.1f}"]), "|", flush=True)


if __name__ == "__main__":
    main()
