"""What the generated expressions of tests/trust don't reach: effects, refusals and name lookup."""

import re

import pytest
from harness import Program, command, error, exits, ok, stop

FLAGS = ["-std=c++20", "-g", "-w", "main.cpp", "-o"]
PROGRAM = Program(
    {
        "main.cpp": """
            #include <cstdio>
            #include <map>
            #include <memory>
            #include <string>
            #include <vector>

            namespace {
            struct Point {
              int x, y;
              int sum() const { return x + y; }
              Point operator+(const Point& other) const { return {x + other.x, y + other.y}; }
            };
            }
            struct Stack : std::vector<int> {
              int size() const { return 99; }
            };
            namespace geo {
            int scale = 2;
            struct Shape {
              int sides = 3;
              int count(int extra) {
                int unused = 1;
                return [&, this] {
                  return sides * scale + extra;  // @lambda
                }();
              }
            };
            }
            int scale = 100, calls = 0;
            thread_local long mine = 7;
            int shifted(int n, int by = 1) { return n << by; }
            int next() { return ++calls; }

            int inner() { return 1; }  // @inner
            int one_line() { int scale = 5; return inner() * scale; }

            int main() {
              std::vector<int> v{10, 20, 30};
              std::unique_ptr<Point> owner;
              std::map<int, Point> points{{1, {2, 3}}};
              std::string name = "a", other = "a text that is too long to lie in place";
              Point p{1, 2};
              Stack stack;
              stack.push_back(4);
              const char* text = "abc";
              struct { unsigned low : 3; int high : 4; } bits{1, -2};
              for (int i = -1; i < 3; i++) {
                if (i == 2) owner.reset(new Point{5, (p + p).sum() + stack.size()});
                calls += mine * 0;  // @turn
              }
              printf("%d %d %d %d %s\\n", v[0], v[1], p.x, bits.high, name.c_str());  // @print
              return geo::Shape().count(4) - 2 * one_line();
            }
        """
    },
    command("g++", *FLAGS, "gnu"),
    command("clang++", "-stdlib=libc++", *FLAGS, "llvm"),
)
on_both = pytest.mark.parametrize("program", ["./gnu", "./llvm"])


@on_both
def test_each_operand_is_evaluated_once_or_not_at_all(sonde, program):
    sonde.start(PROGRAM, "-b", "@turn if i >= v.size()", program).check(
        "@turn",
        ("print i", "-1"),
        ("print v[i]", error("index -1 is outside its 3 elements")),
        ("set v[i] = 7", error("outside")),
        ("whatis v[i++] + next()", re.compile("^int$")),
        ("whatis v.size() - i", re.compile("^unsigned long$")),
        ("print sizeof(next() + 1.0) + (0 && next()) + (i ? 0 : next())", "8"),
        ("print (i = 0, calls)", "0"),
        ("set v[i++] += next()", "11"),
        ("print i * 100 + calls", "101"),
        ("print v", "{11, 20, 30}"),
    )


@on_both
def test_guards_calls_and_assignments(sonde, program):
    run = sonde.start(PROGRAM, "-b", "@turn if owner && owner->x == 5", "-b", "@print", program)
    run.check(
        ("print i", "2"),
        ("print points[1].sum() + owner->sum() * 0 + mine", "12"),
        ("print (p + points.at(1)).y", "5"),
        ("print stack.size() + stack[0] + stack.back()", "107"),
        ("print *(Point*)0", error("0x0")),
        ("print p.z", error("no member named z")),
        ("print 1 / (i - 2)", error("Division by zero")),
        ("print 1 << 32", error("undefined")),
        ("print (int)1e10", error("outside the range")),
        ('print text == "abc"', error("strcmp")),
        ('print strcmp(text, "abc")', "0"),
        ("print *v.data()@2", "{10, 20}"),
        ("watch points[1].y", ok),
        ("continue", "@print"),
        ("set p = {p.y, p.x}", "{x = 2, y = 1}"),
        ("set bits.high -= 3", "-5"),
        ('set name += "bc"', '"abc"'),
        ("print shifted(1)", error("doesn't give their defaults")),
        ("print shifted(p, 1)", error("has no shifted that takes (")),
        ("set name = other", '"a text that is too long to lie in place"'),
        ("set other[0] = 'b'", "98 'b'"),
        ("set *(v.begin() + 1) = 2.9", "2"),
        ("delete", ok),
        ("continue", exits(0)),
    )
    assert run.stdout == "10 2 2 -5 a text that is too long to lie in place\n"


@on_both
def test_names_in_a_lambda_and_within_a_line(sonde, program):
    sonde.start(PROGRAM, "-b", "@lambda if scale == 2 && this->sides == 3", program).check(
        stop("@lambda"),
        ("print sides * scale + extra + ::scale", "110"),
        ("print unused", error("unused")),
        ("break @inner", ok),
        ("continue", "@inner"),
        ("up", ok),
        ("print scale", "5"),
    )


TEMPORARIES = Program(
    {
        "main.cpp": """
            #include <malloc.h>
            #include <chrono>
            #include <cstdio>
            #include <memory>
            #include <string>
            #include <vector>
            #define CALLED __attribute__((noinline, used))

            int alive = 0;
            struct Counted {
              int id;
              Counted(int id) : id(id) { ++alive; }
              Counted(const Counted& other) : Counted(other.id) {}
              CALLED virtual ~Counted() { --alive; }
            };
            struct Guard {
              int id;
              ~Guard() { --alive; }
            };
            struct Bundle {
              Counted pair[2]{1, 2};
              std::vector<Counted> more{3, 4};
              std::string name = "a text that is too long to lie in place";
              std::unique_ptr<int> number{new int(5)};
              std::shared_ptr<Counted> own = std::make_shared<Counted>(6);
            };
            std::shared_ptr<Counted> shared = std::make_shared<Counted>(7);

            CALLED Counted counted(int id) { return id; }
            CALLED Bundle bundle() { return {}; }
            CALLED Guard guard() { return {++alive}; }
            CALLED std::shared_ptr<Counted> share() { return shared; }
            CALLED std::vector<double> ramp(int n) { return std::vector<double>(n, 1.5); }
            CALLED std::chrono::seconds pause_for(int n) { return std::chrono::seconds(n); }
            CALLED int length(const std::string& text) { return text.size(); }
            CALLED long heap() { return mallinfo2().uordblks; }
            Counted (*maker)(int) = counted;

            enum Loose { loose }; enum Fixed : unsigned { fixed };
            enum /* : */ : unsigned int
            { nameless };
            Loose a; Fixed b;
            CALLED int which(int) { return 1; }
            CALLED int which(unsigned) { return 2; }

            int main() {
              printf("%d %d %d %d %d\\n", a - 1 < 0, b - 1 < 0, nameless - 1 < 0,
                     which(a), which(b));
              fflush(stdout);
              for (volatile int i = 0; i < 3; i = i + 1)
                guard();  // @turn
              fflush(stderr);  // @end
              return alive - 1;
            }
        """
    },
    command("g++", *FLAGS, "gnu"),
    command("g++", "-O2", *FLAGS, "optimised"),
    command("clang++", "-O2", "-stdlib=libc++", *FLAGS, "llvm"),
)
NO_CACHE = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


@pytest.mark.parametrize("program", ["./gnu", "./optimised", "./llvm"])
def test_the_results_of_calls_are_destroyed(sonde, program):
    run = sonde.start(TEMPORARIES, "-b", "@end", program, env=NO_CACHE).check("@end")
    heap = run.value("heap()")
    run.check(
        ("print counted(4).id + maker(5).id + alive", "12"),
        ("print share()->id + shared.use_count()", "9"),
        ("print bundle().more[1].id", "4"),
        ("print ramp(3)", "{1.5, 1.5, 1.5}"),
        ("stats ramp(2000)", re.compile("min=1.5 max=1.5")),
        ('print length("a text that is too long to lie in place")', "39"),
        ("print pause_for(3)", re.compile("3")),
        ("print counted(1).nothing", error("nothing")),
        ("print guard().id", "2" if program == "./gnu" else error("destructor of Guard")),
        ("print alive * 10 + shared.use_count()", "11"),
        ("print heap()", heap),
        ("print $kept = counted(8)", ok),
        ("print $kept.id", "8"),
        ("print ($n = 1, $n = 2.5, $n * 2)", "5"),
        ("continue", exits(1)),
    )


def test_a_conditions_results_are_destroyed(sonde):
    sonde.start(TEMPORARIES, "-b", "@turn if counted(i).id == 2", "./gnu").check(
        "@turn", ("print i", "2"), ("continue", exits(0))
    )


@on_both
def test_an_enumeration_is_promoted_as_the_compiler_does(sonde, program):
    run = sonde.start(TEMPORARIES, "-b", "@end", program).check("@end")
    run.wait_until(lambda: run.stdout.endswith("\n"))
    asked = ["a - 1 < 0", "b - 1 < 0", "nameless - 1 < 0", "which(a)", "which(b)"]
    assert [run.value(f"(int)({each})") for each in asked] == run.stdout.split()


IN_C = Program(
    {
        "main.c": """
            enum level { low, high };
            struct item { unsigned char tag; double weight; };
            __attribute__((noinline)) int visit(int n, struct item item, enum level level) {
              double rows[n][n];
              rows[1][1] = item.weight;
              asm("" : : "r"(rows), "r"(n), "r"(level), "r"(item.tag) : "memory");  // @visit
              return n + level;
            }
            int main(int count) { return visit(count + 1, (struct item){200, 1.5}, count - 1) - 2; }
        """
    },
    command("gcc", "-g", "-w", "main.c", "-o", "plain"),
    command("gcc", "-g", "-w", "-O2", "main.c", "-o", "optimised"),
)


@pytest.mark.parametrize("program", ["./plain", "./optimised"])
def test_c_has_its_own_rules(sonde, program):
    sonde.start(IN_C, "-b", "@visit", program).check(
        "@visit",
        ("print n < 3", "1"),
        ("print (int)getpid() > 0 && (char**)environ != 0", "1"),
        ("print sizeof('a') + sizeof(struct item)", "20"),
        ("print (level - 1 < 0) * 10 + (low - 1 < 0)", "1"),
        ("print item.tag + item.tag", "400" if program == "./plain" else error("<optimized out>")),
        *[("print rows[1][1] * n", "3")] * (program == "./plain"),
        ("print (n = 7, n * 2)", "14"),
    )
