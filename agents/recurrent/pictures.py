"""A small convolutional network that turns a picture into a grid of vectors."""

import torch
from torch import Tensor, nn

from .layout import Layout

_HALVINGS = 3


class Grid(nn.Module):
    """Each cell describes about 8 by 8 pixels and their surroundings, and knows its place."""

    def __init__(self, layout: Layout, channels: int, size: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        before, height, width = layout.colours, layout.height, layout.width
        for after in (channels << depth for depth in range(_HALVINGS)):
            layers += [nn.Conv2d(before, after, 3, padding=1, bias=False)]
            layers += [nn.MaxPool2d(2, ceil_mode=True), nn.BatchNorm2d(after), nn.ReLU()]
            before, height, width = after, -(-height // 2), -(-width // 2)
        self.convolutions = nn.Sequential(*layers)
        self.project = nn.Linear(before, size)
        self.places = nn.Parameter(torch.empty(height * width, size).uniform_(-0.3, 0.3))

    def forward(self, pictures: Tensor, shift: int) -> Tensor:
        """From [pictures, height, width, colours] to [pictures, cells, size]."""
        if self.training and shift:
            pictures = _shifted(pictures, shift)
        maps = self.convolutions(2 * pictures.permute(0, 3, 1, 2) - 1)
        return self.project(maps.flatten(2).transpose(1, 2)) + self.places


def _shifted(pictures: Tensor, most: int) -> Tensor:
    """Each picture moved at random. Its edge fills the gap."""
    count, device = len(pictures), pictures.device

    def moved(length: int) -> Tensor:
        by = torch.randint(-most, most + 1, (count, 1), device=device)
        return (torch.arange(length, device=device) + by).clamp(0, length - 1)

    rows, columns = map(moved, pictures.shape[1:3])
    each = torch.arange(count, device=device)
    return pictures[each[:, None, None], rows[:, :, None], columns[:, None, :]]
