"""Both tests pass without Sonde. Under --check, the second fails."""

from scale import double


def test_a_whole_block() -> None:
    assert double([1.0] * 64) == [2.0] * 64


def test_part_of_a_block() -> None:
    assert double([1.0] * 100) == [2.0] * 100
