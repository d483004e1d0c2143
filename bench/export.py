"""Export image classifiers to ONNX as PyTorch users do, and check each in onnxruntime.

    export.py OUT_DIR resnet18.tv_in1k torchvision/alexnet

A name is one of timm's, with its pretrained weights, or torchvision/NAME, with random weights.
The path of each file written is printed on a line of its own.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import timm
import torch
import torchvision

TORCHVISION = "torchvision/"

# The largest error allowed in an output, as a share of the largest output.
TOLERANCE = 1e-3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out_dir", type=Path, metavar="OUT_DIR")
    parser.add_argument("names", nargs="+", metavar="NAME")
    parser.add_argument(
        "--legacy", action="store_true", help="use the TorchScript exporter; adds .legacy"
    )
    parser.add_argument(
        "--keep-batchnorm", action="store_true", help="leave BatchNorm unfolded; adds .bn"
    )
    parser.add_argument("--size", type=int, default=224, help="side of the input image")
    parser.add_argument("--untrained", action="store_true", help="draw timm's weights at random")
    parser.add_argument(
        "--any-batch", action="store_true", help="leave the batch size open; not with --legacy"
    )
    return parser.parse_args()


def file_name(name: str, *, legacy: bool, keep_batchnorm: bool) -> str:
    suffixes = ".legacy" * legacy + ".bn" * keep_batchnorm
    return f"{name.removeprefix(TORCHVISION)}{suffixes}.onnx"


def build(name: str, *, pretrained: bool) -> torch.nn.Module:
    torch.manual_seed(0)
    model: torch.nn.Module
    if name.startswith(TORCHVISION):
        model = torchvision.models.get_model(name.removeprefix(TORCHVISION), weights=None)
    else:
        model = timm.create_model(name, pretrained=pretrained)
    return model.eval()


def export(
    model: torch.nn.Module,
    image: torch.Tensor,
    path: Path,
    *,
    any_batch: bool,
    legacy: bool,
    keep_batchnorm: bool,
) -> None:
    # Each exporter folds BatchNorm in a different pass, and ignores the other's switch.
    torch.onnx.export(
        model,
        (image,),
        str(path),
        dynamo=not legacy,
        optimize=not keep_batchnorm,
        do_constant_folding=not keep_batchnorm,
        dynamic_shapes=({0: "batch"},) if any_batch else None,
        verbose=False,
    )


def relative_error(model: torch.nn.Module, image: torch.Tensor, path: Path) -> float:
    # Imported here, so that it does not count towards PyTorch's memory in compare.py.
    import onnxruntime

    session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    (got,) = session.run(None, {session.get_inputs()[0].name: image.numpy()})
    with torch.no_grad():
        want = model(image).numpy()
    return float(np.abs(got - want).max() / np.abs(want).max())


def main() -> None:
    arguments = parse_arguments()
    style = {"legacy": arguments.legacy, "keep_batchnorm": arguments.keep_batchnorm}
    arguments.out_dir.mkdir(parents=True, exist_ok=True)
    for name in arguments.names:
        model = build(name, pretrained=not arguments.untrained)
        image = torch.randn(2 if arguments.any_batch else 1, 3, arguments.size, arguments.size)
        # The model reaches OUT_DIR only once it is checked, and after its side file.
        with tempfile.TemporaryDirectory(dir=arguments.out_dir) as scratch:
            draft = Path(scratch, file_name(name, **style))
            export(model, image, draft, any_batch=arguments.any_batch, **style)
            error = relative_error(model, image, draft)
            if not error <= TOLERANCE:
                sys.exit(f"{name}: onnxruntime and PyTorch differ by {error:.1e} of the output")
            for file in sorted(Path(scratch).iterdir(), reverse=True):
                file.replace(arguments.out_dir / file.name)
        print(arguments.out_dir / draft.name, flush=True)


if __name__ == "__main__":
    main()
