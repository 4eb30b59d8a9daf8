import torch

model = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
print("ready", flush=True)
while True:
    model(torch.randn(256, 256)).square().mean().backward()
    optimizer.step()
    optimizer.zero_grad()
