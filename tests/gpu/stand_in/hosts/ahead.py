import ctypes
import signal

ops = ctypes.CDLL("./libops.so")
ops.prepare()
ops.run_spin()  # @first_of_many
while not ops.is_spinning():
    pass
for _ in range(1000):
    ops.run_branch()
print("queued", flush=True)
signal.pause()
print("woken")  # @never
