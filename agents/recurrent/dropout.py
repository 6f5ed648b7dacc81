"""Dropout from one random byte a value. PyTorch's own takes a tenth of training on a CPU."""

import math

import torch
from torch import Tensor


def dropout(values: Tensor, chance: float, training: bool, *, whole: bool = False) -> Tensor:
    """Zero each value, or each `whole` vector, with this chance to the nearest 1/256."""
    cut = round(256 * chance)
    if not (training and cut and values.numel()):
        return values
    shape = (*values.shape[:-1], 1) if whole else values.shape
    count = math.prod(shape)
    words = torch.empty(-(-count // 8), dtype=torch.int64, device=values.device)
    noise = words.random_(-(2**63), None).view(torch.uint8)[:count].view(shape)
    return values * noise.to(values.dtype).ge_(cut).mul_(256 / (256 - cut))
