"""Trains a small network whose activation is a custom operator, forward and backward."""

from pathlib import Path
from typing import Any

import torch

torch.ops.load_library(Path(__file__).with_name("swish_ops.so"))


class Swish(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(x)
        return torch.ops.swish.forward(x)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> torch.Tensor:
        (x,) = ctx.saved_tensors
        return torch.ops.swish.backward(grad, x)


class Net(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = torch.nn.Linear(4, 16)
        self.out = torch.nn.Linear(16, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.out(Swish.apply(self.hidden(x)))


def train_step(net: Net, x: torch.Tensor, target: torch.Tensor, rate: float) -> float:
    loss = torch.nn.functional.mse_loss(net(x), target)
    net.zero_grad()
    loss.backward()
    with torch.no_grad():
        for weight in net.parameters():
            weight -= rate * weight.grad
    return loss.item()


def main() -> None:
    torch.manual_seed(0)
    net = Net()
    x = torch.randn(8, 4)
    target = x.sum(dim=1, keepdim=True)
    for step in range(3):
        loss = train_step(net, x, target, rate=0.1)
        print(f"step {step}: loss {loss:.4f}")


if __name__ == "__main__":
    main()
