"""The oracle is the forward run: a walk back and forth sees what a plain run saw at each point."""

import json
import random
import re

import pytest
from harness import Program, executable, exits, ok
from reverse_programs import KERNELS

STATEMENTS = [
    "a = a * 3 + b;",
    "b = mix(a, t);",
    "out[t] += a & 255;",
    "a += atomicAdd(&out[127], 1);",
    "__syncthreads();\n  tile[threadIdx.x] = a;\n  __syncthreads();\n"
    "  b ^= tile[(threadIdx.x + 5) % 48];",
    "b += __shfl_down_sync(threadIdx.x < 32 ? ~0u : 0xffffu, a, 1) * (threadIdx.x % 16 != 15);",
    "if ((a ^ t) & 1) {\n    a = mix(b, 3);\n  } else {\n    out[t] = b;\n  }",
    "for (int i = 0; i <= t % 3; ++i) {\n    b += i;\n    out[t] ^= b;\n  }",
]


def generated(seed):
    choose = random.Random(seed)
    body = "\n  ".join(choose.choice(STATEMENTS) for _ in range(12))
    source = f"""#include <cstdio>
__device__ unsigned mix(unsigned x, unsigned y) {{
  unsigned mixed = x * 31 + y;
  return mixed ^ (mixed >> 3);
}}

__global__ void walk(unsigned* out) {{
  __shared__ unsigned tile[48];
  int t = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned a = t, b = 1;
  tile[threadIdx.x] = 0;  // @start
  {body}
  out[t] += a + b;  // @result
}}

int main() {{
  unsigned* out;
  cudaMallocManaged(&out, 128 * sizeof *out);
  cudaMemset(out, 0, 128 * sizeof *out);
  walk<<<2, 48>>>(out);
  cudaDeviceSynchronize();
  for (int i = 0; i < 128; ++i) printf("%u ", out[i]);
}}
"""
    return Program({"walk.cu": source}, executable("walk.cu"))


def look(run, events, words):
    """All that can be seen: the place, variables, memory and every other thread."""
    (stop,) = (event for event in events if event["event"] == "stop")
    seen = [stop["kernel"], [(frame["function"], frame["line"]) for frame in stop["frames"]]]
    for number in range(sum(frame["kind"] == "device" for frame in stop["frames"])):
        run.send(f"frame {number}")
        seen += run.send("locals")
    for command in (f"x/{words}xw out", "x/48xw tile", "kernels", "frame 0"):
        seen += (event for event in run.send(command) if event["event"] != "focus")
    assert not run.errors, repr(run)
    return re.sub(r"0x[0-9a-f]{10,}", "ADDRESS", json.dumps(seen, indent=0)).splitlines()


def walk(sonde, program, words, arguments, place, step, moves, seed):
    def run_forwards(look_around):
        run = sonde.start(program, "-b", place, *arguments)
        events, states = run.until_prompt(), []
        while True:
            states.append(look(run, events, words) if look_around else None)
            frame = next(each for each in events if each["event"] == "stop")["frames"][0]
            if frame["line"] == program.line("result"):
                return run, states
            events = run.send(step)

    plain, states = run_forwards(True)
    plain.check(("delete", ok), ("continue", exits(0)))

    run, _ = run_forwards(False)
    run.check(("delete", ok))
    choose, here = random.Random(seed), len(states) - 1
    for _ in range(moves):
        target = choose.choice([each for each in range(len(states)) if 0 < abs(each - here) <= 6])
        for _ in range(abs(target - here)):
            events = run.send(step if target > here else f"reverse-{step}")
        here = target
        assert look(run, events, words) == states[here], f"at step {here}"
    assert run.check(("continue", exits(0))).stdout == plain.stdout


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 41))]
)
def test_generated_kernels(sonde, seed):
    place = f"@start if t == {random.Random(seed).randrange(96)}"
    options = ["--seed", str(seed)] if seed % 4 == 0 else []
    step = "step" if seed % 2 else "next"
    walk(sonde, generated(seed), 128, [*options, "./walk"], place, step, 12, seed)


def test_a_kernel_whose_result_depends_on_its_atomics(sonde):
    walk(sonde, KERNELS, 256, ["./kernels", "tickets"], "@ticket if t == 69", "step", 12, 1)
