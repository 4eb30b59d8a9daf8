import ctypes
import sys

ops = ctypes.CDLL("./libscale.so")


def forward(batch):
    ops.launch(None)  # @call
    return batch


forward(7)  # @first
if "twice" in sys.argv:
    forward(8)  # @second
ops.finish()  # @finish
print("done")  # @done
