"""A warp's lanes move together: in steps, and where a kernel counts on it."""

from harness import Program, executable, exits, ok, stop, variables

BRANCHES = Program(
    {
        "branches.cu": """
            __device__ int twice(int value) {
              return 2 * value;                       // @twice
            }

            __global__ void branches(int* out) {
              int t = threadIdx.x;                    // @first
              int x = t + 100;                        // @second
              if (t % 2 == 0) {                       // @if
                x += 1000;                            // @then
              } else {
                x = -x;                               // @else
              }
              for (int i = 0; i <= t % 4; ++i)        // @for
                x += 10000;                           // @body
              x = __shfl_xor_sync(~0u, x, 1);         // @shuffle
              __syncthreads();                        // @barrier
              out[t] = twice(x);                      // @call
              out[t] += 1;                            // @last
            }

            int main() {
              int* out;
              cudaMallocManaged(&out, 64 * sizeof(int));
              branches<<<1, 64>>>(out);               // @launch
              cudaDeviceSynchronize();
              return out[0] != 2 * (20000 - 101) + 1;
            }
        """
    },
    executable("branches.cu"),
)


def lanes(value):
    return variables(**{f"({t},0,0)": str(value(t)) for t in range(32)})


def elsewhere(value, mark):
    return f"{value}  (at line {BRANCHES.line(mark)})"


def branched(t):
    return t + 1100 if t % 2 == 0 else -t - 100


def looped(t):
    return branched(t) + 10000 * (t % 4 + 1)


def test_a_step_moves_the_whole_warp_and_lanes_that_diverge_rejoin(sonde):
    sonde.start(BRANCHES, "-b", "@second if t == 2", "./branches").check(
        stop("@second", thread=(2, 0, 0)),
        ("next", stop("@if", thread=(2, 0, 0))),
        ("lanes x", lanes(lambda t: t + 100)),
        ("next", "@then"),
        ("lanes x", lanes(lambda t: elsewhere(t + 100, "@else") if t % 2 else t + 100)),
        ("next", "@for"),
        ("lanes x", lanes(branched)),
        ("next", "@body"),
        ("next", "@for"),
        ("next", "@body"),
        (
            "lanes x",
            lanes(lambda t: branched(t) + 10000 if t % 4 else elsewhere(looped(t), "@shuffle")),
        ),
        ("until @@shuffle", "@shuffle"),
        ("lanes x", lanes(looped)),
        ("next", "@barrier"),
        ("next", "@call"),
        ("step", stop("@twice", thread=(2, 0, 0))),
        ("lanes value", lanes(lambda t: looped(t ^ 1))),
        ("finish", "@call"),
        ("next", "@last"),
        ("lanes out[t]", lanes(lambda t: 2 * looped(t ^ 1))),
        ("continue", exits(0)),
    )


def test_the_lanes_of_a_kernel_that_was_stepped_into_start_with_the_next_step(sonde):
    sonde.start(BRANCHES, "-b", "@launch", "./branches").check(
        "@launch",
        ("step", ok),
        ("until @@if", "@if"),
        ("lanes x", lanes(lambda t: t + 100)),
        ("continue", exits(0)),
    )


def test_a_breakpoint_that_other_lanes_come_to_is_not_lost(sonde):
    sonde.start(BRANCHES, "-b", "@if if t == 0", "-b", "@else if t == 5", "./branches").check(
        stop("@if", thread=(0, 0, 0)),
        ("next", stop("@then", thread=(0, 0, 0))),
        ("continue", stop("@else", thread=(5, 0, 0))),
        ("continue", exits(0)),
    )
