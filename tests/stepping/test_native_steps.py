import pytest
from harness import Program, error, executable, exits, stop

SOURCE = """
    #include <algorithm>
    #include <cstdio>
    #include <stdexcept>
    #include <vector>

    struct Pair { int whole; double part; };
    struct Big { long values[4]; };

    int fib(int n) {
      if (n < 2) return n;  // @base
      int a = fib(n - 1);  // @left
      int b = fib(n - 2);  // @right
      return a + b;  // @sum
    }  // @fib_end

    void fail() {
      throw std::runtime_error("no");  // @throw
    }

    double half(int x) { return x / 2.0; }  // @half
    Pair split(double x) { return {int(x), x - int(x)}; }  // @split
    Big big() { return {{1, 2, 3, 4}}; }  // @big

    int main() {
      int f = fib(27);  // @first
      std::vector<int> v = {3, 1, 2};  // @vector
      std::sort(v.begin(), v.end(), [](int a, int b) {  // @sort
        return a < b;  // @compare
      });
      try {
        fail();  // @try
        f = 0;
      } catch (const std::exception&) {  // @catch
        f += 1;  // @handled
      }
      for (int i = 0; i < 100000; ++i) {
        f ^= i;  // @body
      }
      double h = half(5);  // @call_half
      Pair p = split(h);  // @call_split
      Big b = big();  // @call_big
      std::printf("%d %d %ld\\n", f, p.whole, b.values[0]);  // @print
    }
"""
PLAIN = Program({"main.cpp": SOURCE}, executable("main.cpp"))


def test_next_holds_under_deep_recursion(sonde):
    sonde.start(PLAIN, "./main").check(
        stop("native main @first", reason="entry"),
        ("step", "fib @base"),
        ("next", "@left"),
        ("next", "@right"),
        ("print n", "27"),
        ("print a", "121393"),
        ("step", "@base"),
        ("finish", stop("@right", returned="75025")),
        ("next", "@sum"),
        ("next 2", "main @vector"),
    )


def test_step_passes_over_the_library_and_enters_a_callback(sonde):
    sonde.start(PLAIN, "-b", "@vector", "./main").check(
        "@vector",
        ("step", "@sort"),
        ("step", "@compare"),
        ("bt", ["native @compare", "main @sort"]),
        ("finish", stop("main @sort", returned="true")),
        ("next", "@try"),
    )


@pytest.mark.parametrize("start", ["@try", "@throw"])
def test_next_follows_an_exception_to_its_handler(sonde, start):
    sonde.start(PLAIN, "-b", start, "./main").check(start, ("next", "@catch"), ("next", "@handled"))


def test_until_leaves_a_loop_and_finish_shows_each_kind_of_result(sonde):
    sonde.start(PLAIN, "-b", "@handled", "./main").check(
        "@handled",
        ("until @@body", "@body"),
        ("until", "@call_half"),
        ("step", "@half"),
        ("finish", stop("@call_half", returned="2.5")),
        ("next", "@call_split"),
        ("step", "@split"),
        ("finish", stop("@call_split", returned="{whole = 2, part = 0.5}")),
        ("next", "@call_big"),
        ("step", "@big"),
        ("finish", stop("@call_big", returned="{values = {1, 2, 3, 4}}")),
        ("finish", error("outermost")),
        ("continue", exits(0)),
    )


def test_instruction_steps(sonde):
    run = sonde.start(PLAIN, "-b", "@call_half", "./main").check("@call_half")
    run.check(("stepi 2", "half"), ("finish", "@call_half"))
    run.check(("until @@call_split", "@call_split"), ("nexti 3", "main"), ("nexti", "main"))


INLINED = Program(
    {
        "main.cpp": """
            #include <cstdio>
            volatile int sink;

            static inline __attribute__((always_inline)) int triple(int x) {
              sink = x;  // @store
              sink = x * 3;  // @store_triple
              return x * 3;
            }

            __attribute__((noinline)) int outer(int x) {
              sink = 1;  // @before
              int y = triple(x);  // @call
              sink = y + 1;  // @after
              return y;
            }

            int main(int count, char**) {
              std::printf("%d\\n", outer(count + 4));  // @main
            }
        """
    },
    executable("main.cpp", flags="-g -O2"),
)


def test_step_enters_and_finish_leaves_an_inlined_call(sonde):
    sonde.start(INLINED, "-b", "@before", "./main").check(
        "@before",
        ("next", "outer @call"),
        ("step", "triple @store"),
        ("bt", ["triple @store", "outer @call", "main @main"]),
        ("print x", "5"),
        ("next", "@store_triple"),
        ("finish", "outer @after"),
        ("finish", stop("main @main", returned="15")),
    )


def test_next_passes_over_an_inlined_call(sonde):
    sonde.start(INLINED, "-b", "@call", "./main").check("outer @call", ("next", "outer @after"))


THREADS = Program(
    {
        "main.cpp": """
            #include <thread>

            long spin(long n) {
              long total = 0;
              for (long i = 0; i < n; ++i) total += i;  // @spin
              return total;
            }

            void work(int id) {
              for (;;) {
                long total = spin(id == 0 ? 20000000 : 10);  // @call
                total += id;  // @add
                total += spin(3);  // @more
              }
            }

            int main() {
              std::thread a(work, 1), b(work, 2);
              work(0);  // @main
            }
        """
    },
    executable("main.cpp", link="-pthread"),
)


def test_steps_stay_on_their_thread_while_others_run_the_same_code(sonde):
    sonde.start(THREADS, "-b", "@main", "./main").check(
        "@main",
        ("step", "@call"),
        ("next", "@add"),
        ("next", "@more"),
        ("step", "spin"),
        ("print n", "3"),
        ("finish", stop("@more", returned="3")),
        ("print id", "0"),
    )


def test_other_threads_breakpoints_wait_for_the_step(sonde):
    run = sonde.start(THREADS, "-b", "@call", "./main").check("@call")
    for _ in range(4):
        own = run.value("id")
        run.check(("next", "@add"), ("next", "@more"), ("print id", own), ("continue", "@call"))
