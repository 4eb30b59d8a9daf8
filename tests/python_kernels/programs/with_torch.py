"""CuPy's arrays and PyTorch's `cuda` tensors share their memory. It fails by an assertion."""

import cupy
import torch

twice = cupy.RawKernel(
    'extern "C" __global__ void twice(float* x) { x[threadIdx.x] *= 2; }', "twice"
)
tensor = torch.ones(4, device="cuda")
with cupy.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
    twice((1,), (4,), (tensor.data_ptr(),))
for share in (cupy.from_dlpack, cupy.asarray):
    twice((1,), (4,), (share(tensor),))
assert tensor.tolist() == [8, 8, 8, 8]

array = cupy.asarray([1, 2, 3, 4], "float32")
for share in (torch.from_dlpack, lambda each: torch.as_tensor(each, device="cuda")):
    view = share(array)
    assert view.is_cuda and view.data_ptr() == array.data.ptr
    view += 1
assert array.get().tolist() == [3, 4, 5, 6]
print("done")
