"""Seeded expressions for C++, CUDA, Python and Cython, and the programs that print their values.

The generators know only enough of each language's types to write what compiles and has a defined
result. What that result is, only the compiler says.
"""

import random

CPP_PRELUDE = r"""
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <deque>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

enum Colour { red, green, blue = 7 };
enum Wide : unsigned long { narrow, vast = 1UL << 40 };
enum class Mode : short { off = -1, on = 3 };
struct Bits { unsigned low : 3; int mid : 5; unsigned long whole : 32; bool flag : 1; };
struct Left { int l = 11; virtual int who() { return 1; } virtual ~Left() = default; };
struct Right { long r = -12; int hidden = 1; virtual long mine() { return r; } };
struct Both : Left, Right {
  int hidden = 2; static constexpr short shared = 9;
  long mine() override { return l + hidden; }
  static int fixed(int n) { return n + 1; }
};
struct Node { int x; double y; Node* next; };
namespace outer { int depth = 40; namespace inner { unsigned depth = 41; } }
int shadowed = 5;
int twice(int n) { return 2 * n; }
int which(int) { return 1; }
int which(unsigned) { return 2; }
int which(long) { return 3; }
int which(unsigned long) { return 4; }
int which(long long) { return 5; }
int which(unsigned long long) { return 6; }
int which(double) { return 7; }
int which(long double) { return 8; }
int which(const char*) { return 9; }
int which(const Left&) { return 10; }
int which(const Right*) { return 11; }
int which(void*) { return 12; }
long kept(const long& n, const std::string& text) { return n + text.size(); }
int bound(int&) { return 1; }
int bound(const int&) { return 2; }
std::string longer(std::string text) { return text + " and more than fits in place"; }
template <class T> T square(T x) { return x * x; }
enum Flag { first = 1, second = 2 };
int operator|(Flag, Flag) { return 77; }
struct Metres { float v; operator int() const { return v * 2; } };
struct Pair {
  short a, b;
  Pair operator-() const { return {b, a}; }
  bool operator==(const Pair& other) const { return a == other.a; }
  short& operator[](int i) { return i ? b : a; }
};
double mix(double a, long b) { return a / 2 + b; }

#define SHOW(Type, form) void show(Type v) { printf(#Type "|" form "\n", v); }
SHOW(bool, "%d") SHOW(char, "%d") SHOW(signed char, "%d") SHOW(unsigned char, "%d")
SHOW(short, "%d") SHOW(unsigned short, "%d") SHOW(int, "%d") SHOW(unsigned int, "%u")
SHOW(long, "%ld") SHOW(unsigned long, "%lu") SHOW(long long, "%lld")
SHOW(unsigned long long, "%llu") SHOW(float, "%.9g") SHOW(double, "%.17g")
SHOW(long double, "%.21Lg")

void reached() {}

struct Host {
  int field = -6;
  unsigned short small = 65535;
  int scaled(int by) const { return field * by; }
  template <class T, int N> void run(T argument);
};

template <class T, int N>
void Host::run(T argument) {
  bool yes = true, no = false;
  char c = 'a'; signed char sc = -100; unsigned char uc = 200;
  short s = -300; unsigned short us = 60000;
  int i = -1, j = 2, big = 2147483647, zero = 0, counter = 0;
  unsigned u = 4000000000u; long l = -5000000000; unsigned long ul = 18000000000000000000ul;
  long long ll = 7; std::uint8_t byte = 255; std::size_t n = 3;
  float f = 0.1f, g = -2.5f; double d = 1e10, e = -0.3; long double ld = 1.0L / 3;
  Colour colour = green; Wide wide = vast; Mode mode = Mode::off;
  Bits bits{5, -7, 4000000000u, true};
  int grid[2][3] = {{1, -2, 3}, {-4, 5, -6}};
  int* p = &grid[0][1]; int& ref = j; const char* text = "left";
  Node tail{3, 0.5, nullptr}, head{-4, 1.5, &tail}; Node* none = nullptr;
  Both both; Right* right = &both; Left* left = &both;
  std::vector<int> v{10, -20, 30}, empty;
  std::vector<unsigned char> bytes{200, 100}; std::vector<float> floats{0.1f, 7};
  std::vector<bool> flags{true, false, true}; std::vector<std::vector<long>> nested{{1}, {2, -3}};
  std::array<short, 3> three{4, -5, 6}; std::deque<unsigned> deque{1, 2, 3};
  std::list<int> list{7, 8}; std::set<long> set{5, -3, 9};
  std::map<std::string, double> map{{"a", 1.5}, {"b", -2}};
  std::unordered_map<int, unsigned> table{{1, 2}, {-3, 4}};
  std::string name = "left", other = "a longer text than fits in place";
  std::unique_ptr<Node> owner(new Node{8, 2.5, nullptr}), null;
  auto shared = std::make_shared<Node>(Node{9, -1, &head});
  std::optional<int> some = -9, nothing;
  std::pair<int, float> pair{-2, 0.25f};
  auto it = v.begin() + 1; auto entry = map.find("b"); auto link = list.begin();
  auto found = table.find(-3); auto place = deque.begin() + 2;
  Metres metres{2.5f}; Pair two{3, 4}; auto add = [&](int n) { return n + j; };
  {
    reached();  // @stop
    BODY
    int shadowed = 6;
  }
}

int main() { Host().run<unsigned, -3>(9); }
"""


CPP_INTEGERS = """
    yes no c sc uc s us i j big zero u l ul ll byte n ref argument N field small this->small
    shadowed ::shadowed outer::depth outer::inner::depth 0 1 7 31 017 0x7f 0xffffffff 2147483648 1u
    3ul 5ll 0b101 1'000 'z' '\\n' true +colour +blue +wide (int)mode static_cast<int>(Mode::on)
    (bits.low-6<0) long(~bits.low) +bits.mid long(bits.whole+400000000) bits.flag
    grid[1][2] *p p[-1] *(p+j) 1[p] (p-grid[0]) **grid
    text[1] head.x head.next->x both.l both.r both.hidden right->hidden +Both::shared right->r
    static_cast<Both*>(right)->hidden ((Right*)&both)->r dynamic_cast<Right*>(left)->r
    (right==&both) (none==nullptr) (none&&none->x) (!head.next->next) sizeof(long) sizeof(grid)
    sizeof(c+c) sizeof(Node) sizeof(T) v[0] v[j] v.at(1) v.size() empty.size() v.front() v.back()
    empty.empty() *v.data() v.data()[1] *v.begin() *it it[1] (it-v.begin()) (it!=v.end()) *(it-1)
    (v.end()-v.begin()) bytes[0] bool(flags[1]) flags.size() nested[1][1] nested.back().size()
    three[1] three.size() deque[2] deque.back() *place list.front() *link (link==list.begin())
    (link!=list.end()) *set.begin() set.count(9) set.count(4) (set.find(7)==set.end()) map.size()
    map.count("a") (entry!=map.end()) (entry->first=="b") table.at(-3) found->second name.size()
    name[0] name.back() (name=="left") (name!=other) (name<other) (name+"s"=="lefts")
    other.find("text") name.find('q') (other.substr(2,6)=="longer") strlen(text) owner->x
    (*owner).x (owner!=nullptr) (null&&null->x) bool(null) (owner.get()==none) shared->next->x
    shared.use_count() *some some.value() some.has_value() nothing.value_or(4) (some==-9)
    (nothing==std::nullopt) (nothing<some) pair.first std::get<0>(pair) (v==v) (empty<v)
    (empty.empty()?0u:empty[0]) (none?none->x:-1l) std::min(i,j) std::max(u,1u) std::abs(sc)
    std::numeric_limits<short>::min() std::numeric_limits<unsigned>::max()
    std::isnan(f) INT32_MAX T(i) (counter=5,counter++,counter*2) (counter=1,v[counter++]+=0)
    (counter=3,counter<<=2,--counter) (counter=0,no&&++counter,yes||++counter,+counter)
"""
CPP_REALS = """
    f g d e ld 0.1 1.5f 1e-3 2.5L .5 0x1p-3 head.y floats[0] map["a"] map.at("b") entry->second
    map.begin()->second owner->y pair.second std::fabs(g) std::sqrt(f) std::floor(e) std::max(f,g)
    std::exp(g) std::log(d) std::numeric_limits<float>::lowest() square(e)
"""
CPP_CALLS = """
    twice(i+j) twice(v[1]) long(mix(f,u)) which(text) which("a") which(both) which(&both) which(p)
    which(colour) kept(i,name) kept(2,"abc") bound(i) bound(i+1) longer(name).size() square(j)
    square<long>(s) (first|second) (first&second) (metres+1) int(metres) twice(metres) (-two).a
    (two==two) (two!=-two) two[1] add(3) scaled(2) left->who() right->mine() Both::fixed(1)
"""
INTEGER_TYPES = ["char", "unsigned char", "short", "unsigned short", "int", "unsigned", "long"]
INTEGER_TYPES += ["unsigned long", "long long", "std::uint8_t", "std::size_t", "bool"]
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


class CExpressions:
    """Signed overflow is left in: the program is built with -fwrapv."""

    def __init__(self, seed, integers, reals, real_types, has_choices=True):
        self.random = random.Random(seed)
        self.integers, self.reals, self.real_types = integers, reals, real_types
        self.has_choices = has_choices

    def expression(self):
        self.has_effects = False
        return self.any(self.random.randint(1, 4))

    def leaf(self, leaves):
        leaf = self.random.choice(leaves)
        # Two that change the counter would be unsequenced.
        if "counter" in leaf and self.has_effects:
            return self.leaf(leaves)
        self.has_effects |= "counter" in leaf
        return leaf

    def any(self, depth):
        return self.real(depth) if self.random.random() < 0.25 else self.integer(depth)

    def real(self, depth):
        pick, inner = self.random.choice, depth - 1
        if depth == 0:
            return self.leaf(self.reals)
        forms = [
            lambda: f"({self.real(inner)} {pick('+-*/')} {self.any(inner)})",
            lambda: f"({self.any(inner)} {pick('+-*')} {self.real(inner)})",
            lambda: f"(- {self.real(inner)})",
            lambda: f"({pick(self.real_types)}){self.any(inner)}",
            lambda: f"({self.any(inner)} ? {self.integer(inner)} : {self.real(inner)})",
        ]
        return pick(forms if self.has_choices else forms[:-1])()

    def integer(self, depth):
        pick, inner = self.random.choice, depth - 1
        if depth == 0:
            return self.leaf(self.integers)

        def chain():
            # With no parentheses, so that precedence decides.
            signs = ["+", "-", "*", "&", "|", "^", "&&", "||", *COMPARISONS]
            rest = (f" {pick(signs)} {self.integer(0)}" for _ in range(3))
            return f"({self.integer(inner)}{''.join(rest)})"

        forms = [
            chain,
            lambda: f"({self.integer(inner)} {pick('+-*&|^')} {self.integer(inner)})",
            lambda: f"({self.integer(inner)} {pick('/%')} (({self.integer(inner)} & 60) + 2))",
            lambda: f"({self.integer(inner)} {pick('/%')} {pick(['-7', '3u', '-5l', 'uc'])})",
            lambda: f"({self.integer(inner)} {pick(['<<', '>>'])} ({self.integer(inner)} & 15))",
            lambda: f"({self.any(inner)} {pick(COMPARISONS)} {self.any(inner)})",
            lambda: f"({self.any(inner)} {pick(['&&', '||'])} {self.any(inner)})",
            lambda: f"({pick('-+~!')} {self.integer(inner)})",
            lambda: f"({pick(INTEGER_TYPES)}){self.integer(inner)}",
            lambda: f"static_cast<{pick(INTEGER_TYPES)}>({self.integer(inner)})",
            lambda: f"({self.any(inner)} ? {self.integer(inner)} : {self.integer(inner)})",
        ]
        return pick(forms if self.has_choices else forms[:-1])()


def cpp_program(seed, count):
    """The source, and the expressions whose types and values it prints."""
    integers = CPP_INTEGERS.split() + CPP_CALLS.split()
    writer = CExpressions(seed, integers, CPP_REALS.split(), ["float", "double", "long double"])
    expressions = integers + CPP_REALS.split() + [writer.expression() for _ in range(count)]
    expressions += [f"which({writer.expression()})" for _ in range(count // 10)]
    return CPP_PRELUDE.replace("BODY", "\n".join(f"show({e});" for e in expressions)), expressions


KERNEL = r"""
#include <cstdint>
#include <cstdio>
enum Colour { red, green, blue = 7 };
struct Row { short s; float weights[4]; unsigned* counts; };
__device__ int offset = -3;

template <int N>
__global__ void test(const float* x, Row row, long l, unsigned char uc, char* answers) {
  int i = int(threadIdx.x) - 2; unsigned u = threadIdx.x * 1500000000u; std::size_t n = threadIdx.x;
  signed char sc = 100 * i; float f = x[threadIdx.x]; double d = i / 3.0; bool odd = i & 1;
  Colour colour = odd ? green : red; int grid[2][2] = {{i, 2}, {-3, 4 * i}};
  char* answer = answers + threadIdx.x * COUNT;
  BODY
}

int main() {
  float* x; unsigned* counts; char* answers;
  cudaMallocManaged(&x, 16); cudaMallocManaged(&counts, 16); cudaMallocManaged(&answers, 4 * COUNT);
  for (int i = 0; i < 4; ++i) x[i] = i == 3 ? NAN : i * 0.1f - 0.1f, counts[i] = 3 - i;
  test<-5><<<1, 4>>>(x, Row{-300, {0.5f, -1, 0, 1e9f}, counts}, -5000000000, 200, answers);
  cudaDeviceSynchronize();
  for (int i = 0; i < 4 * COUNT; ++i) if (answers[i]) printf("%d %d\n", i % COUNT, i / COUNT);
}
"""
KERNEL_INTEGERS = """
    i u n sc odd l uc N offset +colour +blue row.s row.counts[n] *row.counts grid[1][1] grid[0][0]
    threadIdx.x blockDim.x blockIdx.y 0 1 2 0xffffffff 2147483648 3u 5l true isnan(f) (x!=nullptr)
"""
KERNEL_REALS = "f d x[1] x[n] row.weights[n] 0.1 0.1f 2.5"


def kernel_program(seed, count):
    """Each condition has a line, marked @cN. It prints N and the thread for each that holds."""
    reals = KERNEL_REALS.split()
    writer = CExpressions(seed, KERNEL_INTEGERS.split(), reals, ["float", "double"], False)
    compare = writer.random.choice
    conditions = [
        f"{writer.any(2)} {compare(COMPARISONS)} {writer.any(1)}"
        for writer.has_effects in [False] * count
    ]
    body = "\n".join(f"answer[{n}] = {each};  // @c{n}" for n, each in enumerate(conditions))
    return KERNEL.replace("BODY", body).replace("COUNT", str(count)), conditions


class PythonExpressions:
    def __init__(self, seed, numbers, texts, lists):
        self.random = random.Random(seed)
        self.numbers, self.texts, self.lists = numbers, texts, lists

    def expression(self):
        return self.random.choice([self.number] * 3 + [self.text, self.list])(
            self.random.randint(0, 3)
        )

    def number(self, depth):
        pick, inner = self.random.choice, depth - 1
        if depth == 0:
            return pick(self.numbers)
        return pick(
            [
                lambda: f"({self.number(inner)} {pick('+-*')} {self.number(inner)})",
                lambda: f"({self.number(inner)} {pick(['//', '%'])} {pick(['3', '-4', '7'])})",
                lambda: f"(-{self.number(inner)})",
                lambda: f"len({pick([self.text, self.list])(inner)})",
                lambda: f"sum({self.list(inner)})",
                lambda: f"({self.number(inner)} if {self.test(inner)} else {self.number(inner)})",
                lambda: f"({self.number(inner)} {pick(['and', 'or'])} {self.number(inner)})",
            ]
        )()

    def test(self, depth):
        pick = self.random.choice
        number = lambda: self.number(depth)  # noqa: E731
        return pick(
            [
                lambda: f"{number()} {pick(COMPARISONS)} {number()}",
                lambda: f"{number()} < {number()} <= {number()}",
                lambda: f"{self.text(depth)} {pick(['==', '!=', '<', 'in'])} {self.text(depth)}",
                lambda: f"{number()} in {self.list(depth)}",
                lambda: f"not {number()}",
            ]
        )()

    def text(self, depth):
        pick, inner = self.random.choice, depth - 1
        if depth == 0:
            return pick(self.texts)
        return pick(
            [
                lambda: f"({self.text(inner)} + {self.text(inner)})",
                lambda: f"{self.text(inner)}.upper()",
                lambda: f"{self.text(inner)}[1:]",
                lambda: f"str({self.number(inner)})",
                lambda: f"str({self.test(inner)})",
            ]
        )()

    def list(self, depth):
        pick, inner = self.random.choice, depth - 1
        if depth == 0:
            return pick(self.lists)
        return pick(
            [
                lambda: f"[{self.number(inner)}, {self.number(inner)}]",
                lambda: f"[each * {self.number(0)} for each in {self.list(inner)}]",
                lambda: f"sorted({self.list(inner)})[::-1]",
                lambda: f"({self.list(inner)} + {self.list(inner)})",
            ]
        )()


# `reached()` is called where the expressions are to be evaluated. They follow as `show` lines.
PYTHON = """
total, label, values, __secret, _Tile__secret, outer = 100, "global", [1, 2, 3], 1, 2, -1
def reached():
    pass
def show(value):
    print(repr(value))

class Base(object):
    def __init__(self):
        self.__side = 7
    def area(self):
        return 10
    @classmethod
    def make(cls):
        return 11

def build(outer, label):
    cells = [4, -5]
    class Tile(Base):
        __count = 3
        total = 8
        values = [9]
        if True:
            reached()  # @body
            CLASS_BODY
        def __init__(self):
            Base.__init__(self)
            self.__side = -4
        def area(self, len_=2, *rest, **options):
            __scale, name, values = 6, "left", [5, 6]
            reached()  # @method
            METHOD
            def steps(n):
                nonlocal outer
                outer += 1
                k = n * 2
                yield
                reached()  # @generator
                GENERATOR
                return self, __scale, name, values, cells, label, len_
            list(steps(3))
        @classmethod
        def make(cls):
            reached()  # @classmethod
            CLASSMETHOD
            return outer, label, cells
    Tile().area(2, 12, key=13)
    Tile.make()

build(20, "enclosing")
"""
ANYWHERE = ["0", "1", "-3", "total", "outer", "__secret", "cells[1]", "values[0]"]
IN_METHOD = ["self.__side", "self._Base__side", "__scale", "len_", "self.__count", "self.total"]
PYTHON_PLACES = {
    "body": ("CLASS_BODY", ["__count"], []),
    "method": ("METHOD", [*IN_METHOD, "rest[0]", "options['key']", "super().make()"], ["name"]),
    "generator": ("GENERATOR", [*IN_METHOD, "n", "k", "(lambda: k + outer)()"], ["name"]),
    "classmethod": ("CLASSMETHOD", ["cls.__count", "super().make()"], ["__class__.__name__"]),
}


def fill_in(template, places, seed, count, anywhere, is_allowed):
    """The source, and each mark's expressions, in the order that the program reaches them."""
    expressions = {}
    for mark, (slot, numbers, texts) in places.items():
        numbers, texts = anywhere + numbers, ["'le'", "label", *texts]
        writer = PythonExpressions(f"{seed}{mark}", numbers, texts, ["values", "cells"])
        chosen = expressions[mark] = numbers + texts
        while len(chosen) < len(numbers + texts) + count // len(places):
            chosen += filter(lambda each: is_allowed(mark, each), [writer.expression()])
        line = next(each for each in template.split("\n") if each.strip() == slot)
        lines = (line.replace(slot, f"show({each})") for each in chosen)
        template = template.replace(f"\n{line}\n", "\n" + "\n".join(lines) + "\n")
    return template, expressions


def python_program(seed, count):
    def is_allowed(mark, text):
        # A comprehension has no super() of its own, and sees none of a class body's names.
        return " for " not in text or not ("super" in text or mark == "body" and "__count" in text)

    return fill_in(PYTHON, PYTHON_PLACES, seed, count, ANYWHERE, is_allowed)


CYTHON = """
cimport cython
total, label, values, cells = 100, "global", [1, 2, 3], [4, -5]
cdef int hidden = -8
cdef enum Level:
    low = 1
    high = 6
cdef struct Point:
    int x
    long y
ctypedef fused whole:
    short
    long
def reached():
    pass
def show(value):
    print(repr(value))

cdef class Base:
    cdef int inherited
cdef class Tally(Base):
    cdef long count
    cdef object tag
    cpdef add(self, int amount):
        self.count, self.inherited, self.tag = -7, 3, "tag"
        reached()  # @method
        METHOD

def plain(name, dict options, int n, long[:] row):
    cdef short small = -9
    cdef Point point = Point(2, -6)
    cdef int[3] fixed = [7, -8, 9]
    cdef int* pointer = &fixed[1]
    values = [5, 6]
    reached()  # @def
    DEF

cdef inner(long n, str label):
    reached()  # @cdef
    CDEF

cdef fused_one(whole n):
    reached()  # @fused
    FUSED

def steps(int n, label):
    cdef int k = n * 2
    def closure(m):
        reached()  # @closure
        CLOSURE
        return k, n, label
    yield closure(4)
    reached()  # @generator
    GENERATOR

async def task(int n):
    reached()  # @coroutine
    COROUTINE

def main():
    import array, asyncio
    Tally().add(5)
    plain("left", {"k": 1, "left": -2}, -5, array.array("l", [3, -4, 5]))
    inner(-11, "argument")
    fused_one(<long>13)
    list(steps(-3, "kept"))
    asyncio.run(task(14))

reached()  # @module
MODULE
"""
IN_DEF = "n small point.x point.y fixed[2] pointer[0] row[1] row[-1] row.shape[0] options[name]"
CYTHON_PLACES = {
    "module": ("MODULE", [], []),
    "method": ("METHOD", ["amount", "self.count", "self.inherited"], ["self.tag"]),
    "def": ("DEF", [*IN_DEF.split(), "options['k']", "len(options)"], ["name"]),
    "cdef": ("CDEF", ["n"], []),
    "fused": ("FUSED", ["n"], []),
    "closure": ("CLOSURE", ["m", "k", "n"], []),
    "generator": ("GENERATOR", ["k", "n"], []),
    "coroutine": ("COROUTINE", ["n"], []),
}


def cython_program(seed, count):
    anywhere = ["0", "1", "-3", "total", "hidden", "cells[1]", "values[0]", "(high + 0)"]
    return fill_in(CYTHON, CYTHON_PLACES, seed, count, anywhere, lambda mark, text: True)
