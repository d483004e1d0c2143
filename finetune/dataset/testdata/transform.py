"""transform.py SIDE FILE...: print each image's RGB bytes as torchvision evaluates it."""

import sys

from PIL import Image
from torchvision import transforms

side = int(sys.argv[1])
if side > 64:
    steps = [transforms.Resize(round(side * 8 / 7)), transforms.CenterCrop(side)]
else:
    steps = [transforms.Resize((side, side))]
for path in sys.argv[2:]:
    sys.stdout.buffer.write(transforms.Compose(steps)(Image.open(path).convert("RGB")).tobytes())
