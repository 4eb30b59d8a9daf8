import time

import torch


def report(loss: torch.Tensor) -> None:
    print(loss)  # @never


model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
batch = torch.randn(32, 64)
started = time.perf_counter()
for _ in range(5000):
    loss = model(batch).square().mean()
    if loss < 0:
        report(loss)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
print(f"seconds={time.perf_counter() - started:.6f}")
