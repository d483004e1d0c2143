"""Save a batch, and a timm model's gradients on it in training mode: gradients.py NAME OUT.npz"""

import sys

import numpy as np
import timm
import torch

torch.manual_seed(0)
model = timm.create_model(sys.argv[1], pretrained=True).double().train()
images = torch.randn(8, 3, 224, 224)
torch.nn.functional.cross_entropy(model(images.double()), torch.arange(8)).backward()
gradients = {name: p.grad.float().numpy().ravel() for name, p in model.named_parameters()}
np.savez(sys.argv[2], images=images.numpy().ravel(), **gradients)
