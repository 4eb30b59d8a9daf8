"""What Sonde must do with kernels on every device: `sonde doctor --gpu`, and the tests' suite.

It needs only the standard library, of Python 3.8 or later.
"""
