"""Well-formed inputs for each fuzzer to start from."""

import json
import struct

from dap_client import frame_bytes

PYTHON_ENTRY = {
    "name": "py",
    "type": "debugpy",
    "request": "launch",
    "program": "${workspaceFolder}/a.py",
    "args": "--lr 3 'a b' \"$HOME\" ~/x \\$ ${env:A}",
    "env": {"A": "${A}:b", "B": None},
    "python": ["python3", "-u"],
    "console": "internalConsole",
    "justMyCode": False,
}
NATIVE_ENTRY = {
    "name": "cpp",
    "type": "cppdbg",
    "request": "attach",
    "processId": "41:python",
    "environment": [{"name": "A", "value": "1"}],
    "setupCommands": [{"text": "set env A=1"}, {"text": "-break-insert -f f"}],
    "linux": {"MIMode": "gdb"},
}
PAIR = {"name": "both", "type": "pythoncpp", "pythonLaunchName": "py", "cppAttachName": "cpp"}
REQUEST = {"seq": 1, "type": "request", "command": "next", "arguments": {"threadId": [1.5, "\\"]}}
KERNELS = """\
# 1 "a.cu"
namespace n { template <class T> struct S : B { public: S() : a{1} {}
  __device__ T operator<(S); }; }
__constant__ int table[2] = {1, 2};
__host__ __device__ int both(int x) { return x + 1'0; }
extern "C" __global__ void __launch_bounds__(32) k(volatile float* y) {
  extern __shared__ int e[]; __shared__ float c[4];
  asm("x"); __shfl(y[0], 1); __activemask();
}
#pragma unroll
void f() { a.b->template k<T<int>> << <1, s<a<b<c>>>(x)>> >(__null, R"x(")x", '"');
  cudaLaunchKernel((const void*)n::k<1>, 1); }
"""

SEEDS = {
    "agent_messages": [bytes(size) for size in range(32, 320, 8)]
    + [struct.pack("<5Q", 0, 1, 1, 7, 1) + bytes(size) for size in range(80, 200, 8)],
    "dap_framing": [frame_bytes(REQUEST) * 2, b"X: y\r\n" + frame_bytes({"type": "response"})],
    "kernel_source": [KERNELS, KERNELS + "\f" + KERNELS.replace("x + 1", "x - 1")],
    "launch_json": [
        "\ufeff// one\n" + json.dumps(PYTHON_ENTRY)[:-1] + ", /* two */}",
        json.dumps(NATIVE_ENTRY),
        json.dumps({"launch": {"configurations": [PYTHON_ENTRY, NATIVE_ENTRY, PAIR]}}),
        "#\nexport A=1 # c\nB=\"${A}\\n\"\nC='x'\nunset D\n",
    ],
    "expressions": [
        "v[i++] += static_cast<const ns::T<int>*>(p)->x ? 1'000u : sizeof(long[2])",
        "t.data_ptr<float>()@(2, n)[::-1, ...] != m[{1, 2}] && *p@3",
        "(struct s){'a', \"b\\n\", {0x1p-3}}, 'f.c'::x, (int(*)[4])$rax",
        "a // 2 if 0 < b <= c.d[-1] else not e",
    ],
    "locations": [
        "a/b.py:12",
        "'./a b.cu':3 ranks 0-2,5",
        "n::S<int>::operator()(int)",
        "*0x7f",
        "9",
    ],
    "mi": [
        '12^done,frame={level="0",args=[{name="a"},"b"],text="\\303\\n\\""}',
        '*stopped,reason="signal-received"',
        '~"text\\t"',
    ],
}
