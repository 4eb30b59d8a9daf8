"""A GPU for the real cuda-gdb, with no hardware: real cubins, scripted warps, no SASS executed.

    program -- programs/runtime.c -- programs/driver.c --(socket)-- server.py --(FIFOs)-- cuda-gdb

server.py   the driver's side of one program: its modules, launches and waits
backend.py  the answers to cuda-gdb's requests
warps.py    where each thread is, and how warps advance
cubin.py    what a cubin says of its code and variables
scripts.py  what each kernel of runtime/conformance does, line by line

It proves Sonde against cuda-gdb. It proves nothing about NVIDIA's driver or hardware.
"""
