import ctypes
import os
import signal
import sys
import threading

import tensors

ops = ctypes.CDLL("./libscale.so")
weights = tensors.on_the_gpu()
if "REPLAY" in os.environ:
    threading.Thread(target=threading.Event().wait, daemon=True).start()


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
