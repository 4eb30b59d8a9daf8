import time

HITS = 100_000


def loop(name: str, rate: float) -> float:
    total = 0.0
    for turn in range(HITS):
        total += rate * turn  # @body
    return total


started = time.perf_counter()
loop("model", 0.5)
print(f"microseconds={1e6 * (time.perf_counter() - started) / HITS:.6f}")
