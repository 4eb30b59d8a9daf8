"""A loop to step through, with locals of the usual kinds."""


def train(name: str, rate: float) -> dict[str, float]:
    weights = [0.5] * 100
    history: dict[str, float] = {}
    loss = 1.0  # @start
    for epoch in range(100):
        loss *= 1 - rate
        weights[epoch] -= loss
        history[f"{name} {epoch}"] = loss
    return history


train("model", 0.01)
