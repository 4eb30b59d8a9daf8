import torch
from turns import take_turns


def report(loss: torch.Tensor) -> None:
    print(loss)  # @never


model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
batch = torch.randn(32, 64)


def train() -> None:
    for _ in range(25):
        loss = model(batch).square().mean()
        if loss < 0:
            report(loss)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()


torch.set_num_threads(1)
take_turns(train)
