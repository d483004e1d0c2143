"""Export one small member of each model family from both PyTorch exporters.

    zoo.py OUT_DIR

Beside each NAME.onnx goes NAME.want, an ONNX graph whose initializers are an input, a
cotangent for the output, and PyTorch's gradients of their product. Files that exist are kept.
"""

import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import timm
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional
from torchvision import models

IMAGE = (3, 64, 64)
VOCABULARY = 50


def block(inputs: int, outputs: int, norm: nn.Module, activation: nn.Module) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), norm, activation)


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.top = block(3, 8, nn.InstanceNorm2d(8, affine=True), nn.LeakyReLU())
        self.middle = block(8, 16, nn.GroupNorm(4, 16), nn.PReLU(16))
        self.bottom = block(16, 32, nn.BatchNorm2d(32), nn.ELU())
        self.up = nn.ConvTranspose2d(32, 16, 2, stride=2)
        self.join = block(32, 8, nn.GroupNorm(2, 8), nn.ReLU())
        self.head = nn.Conv2d(16, 4, 3, padding=1, padding_mode="reflect")

    def forward(self, x: Tensor) -> Tensor:
        top = self.top(x)
        middle = self.middle(functional.max_pool2d(top, 2))
        bottom = self.bottom(functional.avg_pool2d(middle, 2))
        x = self.join(torch.cat([middle, self.up(bottom)], 1))
        x = functional.interpolate(x, scale_factor=2, mode="bilinear")
        return self.head(torch.cat([top, x], 1))


class Detector(nn.Module):
    """YOLO's parts: a focus stem, split blocks, pyramid pooling, upsampling and box decoding."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = block(12, 16, nn.BatchNorm2d(16), nn.SiLU())
        self.half_block = block(8, 8, nn.BatchNorm2d(8), nn.Mish())
        self.down = nn.Conv2d(16, 8, 3, stride=2, padding=1)
        self.head = nn.Conv2d(32, 3 * 7, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = torch.cat([x[..., i::2, j::2] for i in (0, 1) for j in (0, 1)], 1)
        left, right = self.stem(x).chunk(2, 1)
        fine = torch.cat([left, right + self.half_block(right)], 1)
        coarse = self.down(fine)
        coarse = torch.cat([coarse, functional.max_pool2d(coarse, 5, 1, 2)], 1)
        x = self.head(torch.cat([fine, functional.interpolate(coarse, scale_factor=2)], 1))
        batch, _, height, width = x.shape
        x = x.view(batch, 3, 7, height, width).permute(0, 1, 3, 4, 2).sigmoid()
        centre, size, scores = x.split((2, 2, 3), 4)
        grid = torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij")
        boxes = [centre * 2 + torch.stack(grid, 2), (size * 2) ** 2, scores]
        return torch.cat(boxes, 4).view(batch, -1, 7)


class Bert(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(VOCABULARY, 32)
        self.positions = nn.Embedding(64, 32)
        self.norm = nn.LayerNorm(32)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(32, 4, 64, activation="gelu", batch_first=True)
            for _ in range(2)
        )
        self.pooler = nn.Linear(32, 32)
        self.head = nn.Linear(32, 3)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.norm(self.words(ids) + self.positions(torch.arange(ids.shape[1])))
        for layer in self.layers:
            x = layer(x, src_key_padding_mask=ids < 5)
        return self.head(self.pooler(x[:, 0]).tanh())


def signal_classifier() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv1d(2, 8, 7, stride=2, padding=3), nn.BatchNorm1d(8), nn.ReLU(), nn.MaxPool1d(2)),
        *(nn.Conv1d(8, 8, 3, dilation=2, groups=4), nn.GELU("tanh"), nn.AvgPool1d(3, 2, 1)),
        *(nn.ConvTranspose1d(8, 6, 3, stride=2), nn.AdaptiveAvgPool1d(1), nn.Flatten()),
        *(nn.Linear(6, 4), nn.LogSoftmax(1)),
    )


def narrowed(name: str, channels: int) -> nn.Module:
    """Build AlexNet or VGG with a narrow classifier: their own is a few hundred megabytes."""
    model = models.get_model(name)
    model.avgpool = nn.AdaptiveAvgPool2d(2)
    model.classifier = nn.Sequential(
        nn.Dropout(), nn.Linear(4 * channels, 256), nn.ReLU(), nn.Linear(256, 10)
    )
    return model


def vision(name: str, **options: object) -> Callable[[], nn.Module]:
    return partial(models.get_model, name, num_classes=10, **options)


def from_timm(name: str, **options: object) -> Callable[[], nn.Module]:
    return partial(timm.create_model, name, num_classes=10, **options)


ZOO: dict[str, tuple[Callable[[], nn.Module], tuple[int, ...]]] = {
    "unet": (UNet, (3, 32, 32)),
    "yolo": (Detector, (3, 32, 32)),
    "conv1d": (signal_classifier, (2, 100)),
    "bert": (Bert, (12,)),
    "vit": (partial(models.VisionTransformer, 64, 16, 2, 3, 48, 96, num_classes=10), IMAGE),
    "resnet18": (vision("resnet18"), IMAGE),
    "alexnet": (partial(narrowed, "alexnet", 256), (3, 96, 96)),
    "vgg11": (partial(narrowed, "vgg11", 512), IMAGE),
    "squeezenet1_1": (vision("squeezenet1_1"), IMAGE),
    "shufflenet_v2_x0_5": (vision("shufflenet_v2_x0_5"), IMAGE),
    "mobilenet_v3_small": (vision("mobilenet_v3_small"), IMAGE),
    "swin_t": (vision("swin_t"), IMAGE),
    "timm_swin_tiny": (from_timm("swin_tiny_patch4_window7_224", img_size=96), (3, 96, 96)),
    "timm_vit_tiny": (from_timm("vit_tiny_patch16_224", img_size=64), IMAGE),
    "timm_convnextv2_atto": (from_timm("convnextv2_atto"), IMAGE),
    "timm_tf_efficientnet_lite0": (from_timm("tf_efficientnet_lite0"), IMAGE),
    "convnext_tiny": (vision("convnext_tiny"), IMAGE),
    "mobilenet_v2": (vision("mobilenet_v2"), IMAGE),
    "efficientnet_b0": (vision("efficientnet_b0"), IMAGE),
    "regnet_y_400mf": (vision("regnet_y_400mf"), IMAGE),
    "resnext50_32x4d": (vision("resnext50_32x4d"), IMAGE),
    "densenet121": (vision("densenet121"), IMAGE),
    "inception_v3": (
        vision("inception_v3", aux_logits=False, init_weights=False, transform_input=True),
        (3, 96, 96),
    ),
}


# Each style is a suffix for the file's name, and options for the exporter.
STYLES: dict[str, dict[str, Any]] = {"": {}, ".legacy": {"dynamo": False}}

# The quickest models are also exported in the less common ways.
QUICK = ("unet", "yolo", "conv1d", "bert", "vit")
RARE_STYLES: dict[str, dict[str, Any]] = {
    ".unoptimised": {"optimize": False},
    ".opset23": {"opset_version": 23},
    ".legacy.dynamic": {
        "dynamo": False,
        "opset_version": 14,
        "do_constant_folding": False,
        "input_names": ["x"],
        "dynamic_axes": {"x": {0: "batch"}},
    },
}


def draw_input(model: nn.Module, batch: int, shape: tuple[int, ...]) -> Tensor:
    if isinstance(model, Bert):
        return torch.randint(VOCABULARY, (batch, *shape))
    return torch.randn(batch, *shape)


@torch.no_grad()
def randomise(model: nn.Module, shape: tuple[int, ...]) -> None:
    """Leave no parameter uniform, and fit running statistics so that no signal dies out."""
    for parameter in model.parameters():
        if parameter.min() == parameter.max():
            parameter += 0.1 * torch.randn_like(parameter)
    norms = [m for m in model.modules() if isinstance(m, (nn.BatchNorm1d, nn.BatchNorm2d))]
    model.eval()
    for norm in norms:
        norm.momentum = 1
        norm.train()
    model(draw_input(model, 8, shape))
    for norm in norms:
        norm.running_var += 0.1
    model.eval()


def expectations(model: nn.Module, x: Tensor, path: Path) -> onnx.GraphProto:
    """Name each parameter's gradient after the initializer that holds its values, if one does."""
    x = x.clone().requires_grad_(x.is_floating_point())
    model.zero_grad()
    y = model(x)
    cotangent = torch.randn_like(y)
    y.backward(cotangent)
    want = {"input": x.detach().float(), "cotangent": cotangent}
    if x.grad is not None:
        want["input gradient"] = x.grad

    gradients = {}
    for parameter in model.parameters():
        if parameter.grad is not None:
            gradients[parameter.detach().numpy().tobytes()] = parameter.grad
            if parameter.ndim == 2:
                gradients[parameter.detach().numpy().T.tobytes()] = parameter.grad.T
    for tensor in onnx.load(path).graph.initializer:
        gradient = gradients.get(numpy_helper.to_array(tensor).tobytes())
        if gradient is not None:
            want[tensor.name] = gradient
    tensors = [numpy_helper.from_array(np.ascontiguousarray(v), k) for k, v in want.items()]
    return helper.make_graph([], "want", [], [], tensors)


def export(name: str, out_dir: Path) -> None:
    styles = STYLES | RARE_STYLES if name in QUICK else STYLES
    if name == "bert":
        del styles[".opset23"]  # onnxruntime's Attention does not broadcast a padding mask.
    paths = {out_dir / f"{name}{suffix}.onnx": options for suffix, options in styles.items()}
    missing = {path: options for path, options in paths.items() if not path.exists()}
    if not missing:
        return
    torch.manual_seed(0)
    build, shape = ZOO[name]
    model = build()
    randomise(model, shape)
    x = draw_input(model, 1, shape)
    for path, options in missing.items():
        with tempfile.TemporaryDirectory(dir=out_dir) as scratch:
            draft = Path(scratch, path.name)
            torch.onnx.export(model, (x,), draft, external_data=False, verbose=False, **options)
            path.with_suffix(".want").write_bytes(expectations(model, x, draft).SerializeToString())
            draft.replace(path)
        print(path, flush=True)


def main() -> None:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.backends.mha.set_fastpath_enabled(False)
    out_dir = Path(sys.argv[1])
    out_dir.mkdir(parents=True, exist_ok=True)
    for name in ZOO:
        export(name, out_dir)


if __name__ == "__main__":
    main()
