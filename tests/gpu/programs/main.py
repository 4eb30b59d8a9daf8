import ctypes
import os
import signal
import sys

import tensors

ops = ctypes.CDLL("./libscale.so")
weights = tensors.on_the_gpu()


def forward(batch):
    ops.launch(None)  # @call
    return batch


forward(7)  # @first
if "twice" in sys.argv:
    forward(8)  # @second
if "hang" in sys.argv:
    print("waiting", flush=True)
    signal.pause()  # @wait
if "crash" in sys.argv:
    os.abort()
ops.finish()  # @finish
print("done")  # @done
