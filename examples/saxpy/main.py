"""Computes a * x + y in a kernel."""

import saxpy_ops


def scale_and_add(a: float, x: list[float], y: list[float]) -> list[float]:
    result = saxpy_ops.saxpy(a, x, y)
    return result


def main() -> None:
    n = 1000
    x = [float(i) for i in range(n)]
    y = [1.0] * n
    result = scale_and_add(2.0, x, y)
    print(f"2 * x + y = {result[:4]} ... {result[-1]}")


if __name__ == "__main__":
    main()
