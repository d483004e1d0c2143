"""Save a batch, and a timm model's gradients on it in training mode: gradients.py NAME OUT.npz

Those in float64 have the parameters' names. Those under autocast have "autocast." before them.
"""

import sys

import numpy as np
import timm
import torch

torch.manual_seed(0)
model = timm.create_model(sys.argv[1], pretrained=True).train()
images = torch.randn(8, 3, 224, 224)
gradients = {}
for prefix, dtype in (("autocast.", torch.float32), ("", torch.float64)):
    model.to(dtype).zero_grad()
    with torch.autocast("cpu", torch.bfloat16, enabled=bool(prefix)):
        loss = torch.nn.functional.cross_entropy(model(images.to(dtype)), torch.arange(8))
    loss.backward()
    for name, p in model.named_parameters():
        gradients[prefix + name] = p.grad.float().numpy().ravel().copy()
np.savez(sys.argv[2], images=images.numpy().ravel(), **gradients)
