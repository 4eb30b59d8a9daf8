"""Two backward passes make the same launch from native code, and the second faults."""

import ctypes

ops = ctypes.CDLL("./libops.so")
engine = ctypes.CDLL("./libtorch_cpu.so")
source = "lambda stride: engine.run_backward(ops.run_fill, ctypes.c_long(stride))"
backward = eval(compile(source, "/lib/site-packages/torch/autograd/graph.py", "eval"))

ops.prepare()
ops.run_branch()
backward(1)  # @first_pass
backward(1 << 36)  # @second_pass
ops.result()
