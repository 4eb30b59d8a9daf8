# Runs on every version. Waits to be read inside a call that keeps the GIL.
import ctypes

libc = ctypes.PyDLL(None)
libc.write(1, b"{}\n", 3)
libc.getchar()
