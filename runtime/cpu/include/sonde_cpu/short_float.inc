// The type, the pair and the functions of one 16-bit format. cuda_fp16.h and cuda_bf16.h include
// this with these macros set:
//   SONDE_CPU_ONE, SONDE_CPU_TWO      the types; SONDE_CPU_RAW_ONE and _TWO, their bits
//   SONDE_CPU_NAME(before, after)     a function's name, with the format's word between the parts
//   SONDE_CPU_NAME2(before, between, after)   the same, with the word twice
//   SONDE_CPU_FORMAT                  a sonde_cpu::ShortFloat
//   SONDE_CPU_CONVERTS, SONDE_CPU_OPERATORS, SONDE_CPU_PAIR_OPERATORS   where the program allows
//   them

struct SONDE_CPU_RAW_ONE {
  unsigned short x;
};

struct __align__(4) SONDE_CPU_RAW_TWO {
  unsigned short x, y;
};

struct SONDE_CPU_ONE {
  SONDE_CPU_ONE() = default;
  constexpr SONDE_CPU_ONE(SONDE_CPU_RAW_ONE raw) : __x(raw.x) {}
  constexpr operator SONDE_CPU_RAW_ONE() const { return {__x}; }
#ifdef SONDE_CPU_CONVERTS
  template <class T, class = typename std::enable_if<std::is_arithmetic<T>::value>::type>
  SONDE_CPU_ONE(T value) : __x(SONDE_CPU_FORMAT::encode(sonde_cpu::widen(value))) {}
  operator float() const {
    return SONDE_CPU_FORMAT::decode(__x);
  }
#endif

  unsigned short __x;
};

struct __align__(4) SONDE_CPU_TWO {
  SONDE_CPU_TWO() = default;
  constexpr SONDE_CPU_TWO(SONDE_CPU_ONE low, SONDE_CPU_ONE high) : x(low), y(high) {}
  constexpr SONDE_CPU_TWO(SONDE_CPU_RAW_TWO raw)
      : x(SONDE_CPU_RAW_ONE{raw.x}), y(SONDE_CPU_RAW_ONE{raw.y}) {}
  constexpr operator SONDE_CPU_RAW_TWO() const {
    return {x.__x, y.__x};
  }

  SONDE_CPU_ONE x, y;
};

// A double holds any sum or product of two of these exactly, or nearly enough that rounding twice
// changes nothing.
#define SONDE_CPU_WIDE(value) static_cast<double>(SONDE_CPU_FORMAT::decode((value).__x))
#define SONDE_CPU_NARROW(...) \
  SONDE_CPU_ONE(SONDE_CPU_RAW_ONE{SONDE_CPU_FORMAT::encode(__VA_ARGS__)})

inline float SONDE_CPU_NAME(__, 2float)(SONDE_CPU_ONE a) {
  return SONDE_CPU_FORMAT::decode(a.__x);
}
inline SONDE_CPU_ONE SONDE_CPU_NAME(__float2, )(float a) {
  return SONDE_CPU_NARROW(a);
}
inline SONDE_CPU_ONE SONDE_CPU_NAME(__double2, )(double a) {
  return SONDE_CPU_NARROW(a);
}
inline short SONDE_CPU_NAME(__, _as_short)(SONDE_CPU_ONE a) {
  return static_cast<short>(a.__x);
}
inline unsigned short SONDE_CPU_NAME(__, _as_ushort)(SONDE_CPU_ONE a) {
  return a.__x;
}
inline SONDE_CPU_ONE SONDE_CPU_NAME(__ushort_as_, )(unsigned short a) {
  return SONDE_CPU_RAW_ONE{a};
}
inline SONDE_CPU_ONE SONDE_CPU_NAME(__short_as_, )(short a) {
  return SONDE_CPU_RAW_ONE{static_cast<unsigned short>(a)};
}

#define SONDE_CPU_CONVERT(name, Integer, suffix, mode)                            \
  inline Integer SONDE_CPU_NAME(__, 2##name##_##suffix)(SONDE_CPU_ONE a) {        \
    return sonde_cpu::to_integer<Integer>(SONDE_CPU_FORMAT::decode(a.__x), mode); \
  }                                                                               \
  inline SONDE_CPU_ONE SONDE_CPU_NAME(__##name##2, _##suffix)(Integer a) {        \
    return SONDE_CPU_NARROW(sonde_cpu::widen(a), mode);                           \
  }
#define SONDE_CPU_CONVERT_ALL(suffix, mode)                           \
  inline SONDE_CPU_ONE SONDE_CPU_NAME(__float2, _##suffix)(float a) { \
    return SONDE_CPU_NARROW(a, mode);                                 \
  }                                                                   \
  SONDE_CPU_CONVERT(short, short, suffix, mode)                       \
  SONDE_CPU_CONVERT(ushort, unsigned short, suffix, mode)             \
  SONDE_CPU_CONVERT(int, int, suffix, mode)                           \
  SONDE_CPU_CONVERT(uint, unsigned int, suffix, mode)                 \
  SONDE_CPU_CONVERT(ll, long long, suffix, mode)                      \
  SONDE_CPU_CONVERT(ull, unsigned long long, suffix, mode)
SONDE_CPU_EACH_ROUNDING(SONDE_CPU_CONVERT_ALL)
SONDE_CPU_CONVERT(char, signed char, rz, FE_TOWARDZERO)
SONDE_CPU_CONVERT(uchar, unsigned char, rz, FE_TOWARDZERO)

inline SONDE_CPU_TWO SONDE_CPU_NAME(make_, 2)(SONDE_CPU_ONE low, SONDE_CPU_ONE high) {
  return {low, high};
}
inline SONDE_CPU_TWO SONDE_CPU_NAME(__halves2, 2)(SONDE_CPU_ONE low, SONDE_CPU_ONE high) {
  return {low, high};
}
inline SONDE_CPU_TWO SONDE_CPU_NAME2(__, 2, 2)(SONDE_CPU_ONE a) {
  return {a, a};
}
inline SONDE_CPU_TWO SONDE_CPU_NAME(__floats2, 2_rn)(float low, float high) {
  return {SONDE_CPU_NARROW(low), SONDE_CPU_NARROW(high)};
}
inline SONDE_CPU_TWO SONDE_CPU_NAME(__float2, 2_rn)(float a) {
  return {SONDE_CPU_NARROW(a), SONDE_CPU_NARROW(a)};
}
inline SONDE_CPU_TWO SONDE_CPU_NAME(__float22, 2_rn)(float2 a) {
  return {SONDE_CPU_NARROW(a.x), SONDE_CPU_NARROW(a.y)};
}
inline float __low2float(SONDE_CPU_TWO a) {
  return SONDE_CPU_NAME(__, 2float)(a.x);
}
inline float __high2float(SONDE_CPU_TWO a) {
  return SONDE_CPU_NAME(__, 2float)(a.y);
}
inline float2 SONDE_CPU_NAME(__, 22float2)(SONDE_CPU_TWO a) {
  return {__low2float(a), __high2float(a)};
}
inline SONDE_CPU_ONE SONDE_CPU_NAME(__low2, )(SONDE_CPU_TWO a) {
  return a.x;
}
inline SONDE_CPU_ONE SONDE_CPU_NAME(__high2, )(SONDE_CPU_TWO a) {
  return a.y;
}
inline SONDE_CPU_TWO SONDE_CPU_NAME(__low2, 2)(SONDE_CPU_TWO a) {
  return {a.x, a.x};
}
inline SONDE_CPU_TWO SONDE_CPU_NAME(__high2, 2)(SONDE_CPU_TWO a) {
  return {a.y, a.y};
}
inline SONDE_CPU_TWO SONDE_CPU_NAME(__lows2, 2)(SONDE_CPU_TWO a, SONDE_CPU_TWO b) {
  return {a.x, b.x};
}
inline SONDE_CPU_TWO SONDE_CPU_NAME(__highs2, 2)(SONDE_CPU_TWO a, SONDE_CPU_TWO b) {
  return {a.y, b.y};
}
inline SONDE_CPU_TWO __lowhigh2highlow(SONDE_CPU_TWO a) {
  return {a.y, a.x};
}

#define SONDE_CPU_UNARY(one, two, result)     \
  inline SONDE_CPU_ONE one(SONDE_CPU_ONE a) { \
    const double x = SONDE_CPU_WIDE(a);       \
    return SONDE_CPU_NARROW(result);          \
  }                                           \
  inline SONDE_CPU_TWO two(SONDE_CPU_TWO a) { \
    return {one(a.x), one(a.y)};              \
  }
#define SONDE_CPU_BINARY(name, suffix, result)                                  \
  inline SONDE_CPU_ONE __h##name##suffix(SONDE_CPU_ONE a, SONDE_CPU_ONE b) {    \
    const double x = SONDE_CPU_WIDE(a), y = SONDE_CPU_WIDE(b);                  \
    return SONDE_CPU_NARROW(result);                                            \
  }                                                                             \
  inline SONDE_CPU_TWO __h##name##2##suffix(SONDE_CPU_TWO a, SONDE_CPU_TWO b) { \
    return {__h##name##suffix(a.x, b.x), __h##name##suffix(a.y, b.y)};          \
  }
#define SONDE_CPU_FUSED(suffix, result)                                                            \
  inline SONDE_CPU_ONE __hfma##suffix(SONDE_CPU_ONE a, SONDE_CPU_ONE b, SONDE_CPU_ONE c) {         \
    const double x = sonde_cpu::odd_sum(SONDE_CPU_WIDE(a) * SONDE_CPU_WIDE(b), SONDE_CPU_WIDE(c)); \
    return SONDE_CPU_NARROW(result);                                                               \
  }                                                                                                \
  inline SONDE_CPU_TWO __hfma2##suffix(SONDE_CPU_TWO a, SONDE_CPU_TWO b, SONDE_CPU_TWO c) {        \
    return {__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)};                         \
  }
#define SONDE_CPU_SATURATE(x) ((x) > 0 ? fmin(x, 1.0) : 0.0)
#define SONDE_CPU_ARITHMETIC(name, result) \
  SONDE_CPU_BINARY(name, , result)         \
  SONDE_CPU_BINARY(name, _rn, result)      \
  SONDE_CPU_BINARY(name, _sat, SONDE_CPU_SATURATE(result))
#define SONDE_CPU_FUNCTION(name, result) SONDE_CPU_UNARY(h##name, h2##name, result)

SONDE_CPU_ARITHMETIC(add, x + y)
SONDE_CPU_ARITHMETIC(sub, x - y)
SONDE_CPU_ARITHMETIC(mul, x* y)
SONDE_CPU_BINARY(div, , x / y)
SONDE_CPU_BINARY(max, , fmax(x, y))
SONDE_CPU_BINARY(min, , fmin(x, y))
SONDE_CPU_BINARY(max, _nan, isunordered(x, y) ? x + y : fmax(x, y))
SONDE_CPU_BINARY(min, _nan, isunordered(x, y) ? x + y : fmin(x, y))
SONDE_CPU_FUSED(, x)
SONDE_CPU_FUSED(_sat, SONDE_CPU_SATURATE(x))
SONDE_CPU_FUSED(_relu, x < 0 ? 0 : x)
SONDE_CPU_UNARY(__hneg, __hneg2, -x)
SONDE_CPU_UNARY(__habs, __habs2, fabs(x))
SONDE_CPU_FUNCTION(ceil, ceil(x))
SONDE_CPU_FUNCTION(cos, cos(x))
SONDE_CPU_FUNCTION(exp, exp(x))
SONDE_CPU_FUNCTION(exp10, exp10(x))
SONDE_CPU_FUNCTION(exp2, exp2(x))
SONDE_CPU_FUNCTION(floor, floor(x))
SONDE_CPU_FUNCTION(log, log(x))
SONDE_CPU_FUNCTION(log10, log10(x))
SONDE_CPU_FUNCTION(log2, log2(x))
SONDE_CPU_FUNCTION(rcp, 1 / x)
SONDE_CPU_FUNCTION(rint, rint(x))
SONDE_CPU_FUNCTION(rsqrt, 1 / sqrt(x))
SONDE_CPU_FUNCTION(sin, sin(x))
SONDE_CPU_FUNCTION(sqrt, sqrt(x))
SONDE_CPU_FUNCTION(tanh, tanh(x))
SONDE_CPU_FUNCTION(tanh_approx, tanh(x))
SONDE_CPU_FUNCTION(trunc, trunc(x))

inline SONDE_CPU_TWO __h2div(SONDE_CPU_TWO a, SONDE_CPU_TWO b) {
  return __hdiv2(a, b);
}
inline SONDE_CPU_TWO __hcmadd(SONDE_CPU_TWO a, SONDE_CPU_TWO b, SONDE_CPU_TWO c) {
  return {__hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x)), __hfma(a.y, b.x, __hfma(a.x, b.y, c.y))};
}
inline bool __hisnan(SONDE_CPU_ONE a) {
  return isnan(SONDE_CPU_WIDE(a));
}
inline int __hisinf(SONDE_CPU_ONE a) {
  return isinf(SONDE_CPU_WIDE(a)) ? (SONDE_CPU_WIDE(a) < 0 ? -1 : 1) : 0;
}
inline SONDE_CPU_TWO __hisnan2(SONDE_CPU_TWO a) {
  return SONDE_CPU_NAME(__floats2, 2_rn)(__hisnan(a.x), __hisnan(a.y));
}

#define SONDE_CPU_TEST(name, result)                                                      \
  inline bool __h##name(SONDE_CPU_ONE a, SONDE_CPU_ONE b) {                               \
    const double x = SONDE_CPU_WIDE(a), y = SONDE_CPU_WIDE(b);                            \
    return result;                                                                        \
  }                                                                                       \
  inline SONDE_CPU_TWO __h##name##2(SONDE_CPU_TWO a, SONDE_CPU_TWO b) {                   \
    return SONDE_CPU_NAME(__floats2, 2_rn)(__h##name(a.x, b.x), __h##name(a.y, b.y));     \
  }                                                                                       \
  inline bool __hb##name##2(SONDE_CPU_TWO a, SONDE_CPU_TWO b) {                           \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                                    \
  }                                                                                       \
  inline unsigned int __h##name##2_mask(SONDE_CPU_TWO a, SONDE_CPU_TWO b) {               \
    return (__h##name(a.x, b.x) ? 0xffffU : 0) | (__h##name(a.y, b.y) ? 0xffff0000U : 0); \
  }
#define SONDE_CPU_COMPARE(name, comparison)                  \
  SONDE_CPU_TEST(name, !isunordered(x, y) && x comparison y) \
  SONDE_CPU_TEST(name##u, isunordered(x, y) || x comparison y)
SONDE_CPU_COMPARE(eq, ==)
SONDE_CPU_COMPARE(ne, !=)
SONDE_CPU_COMPARE(lt, <)
SONDE_CPU_COMPARE(le, <=)
SONDE_CPU_COMPARE(gt, >)
SONDE_CPU_COMPARE(ge, >=)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and operators
#define SONDE_CPU_OPERATOR(T, symbol, function)      \
  inline T operator symbol(const T& a, const T& b) { \
    return function(a, b);                           \
  }                                                  \
  inline T& operator symbol##=(T& a, const T& b) {   \
    return a = function(a, b);                       \
  }
#define SONDE_CPU_STEP(T, symbol, function, one) \
  inline T& operator symbol(T& a) {              \
    return a = function(a, one);                 \
  }                                              \
  inline T operator symbol(T& a, int) {          \
    const T old = a;                             \
    symbol a;                                    \
    return old;                                  \
  }
#define SONDE_CPU_ALL_OPERATORS(T, n, test, one)   \
  SONDE_CPU_OPERATOR(T, +, __hadd##n)              \
  SONDE_CPU_OPERATOR(T, -, __hsub##n)              \
  SONDE_CPU_OPERATOR(T, *, __hmul##n)              \
  SONDE_CPU_OPERATOR(T, /, __hdiv##n)              \
  SONDE_CPU_STEP(T, ++, __hadd##n, one)            \
  SONDE_CPU_STEP(T, --, __hsub##n, one)            \
  inline T operator+(const T& a) {                 \
    return a;                                      \
  }                                                \
  inline T operator-(const T& a) {                 \
    return __hneg##n(a);                           \
  }                                                \
  inline bool operator==(const T& a, const T& b) { \
    return test##eq##n(a, b);                      \
  }                                                \
  inline bool operator!=(const T& a, const T& b) { \
    return test##neu##n(a, b);                     \
  }                                                \
  inline bool operator<(const T& a, const T& b) {  \
    return test##lt##n(a, b);                      \
  }                                                \
  inline bool operator<=(const T& a, const T& b) { \
    return test##le##n(a, b);                      \
  }                                                \
  inline bool operator>(const T& a, const T& b) {  \
    return test##gt##n(a, b);                      \
  }                                                \
  inline bool operator>=(const T& a, const T& b) { \
    return test##ge##n(a, b);                      \
  }
// NOLINTEND(bugprone-macro-parentheses)
#ifdef SONDE_CPU_OPERATORS
SONDE_CPU_ALL_OPERATORS(SONDE_CPU_ONE, , __h, SONDE_CPU_NARROW(1))
#endif
#ifdef SONDE_CPU_PAIR_OPERATORS
SONDE_CPU_ALL_OPERATORS(SONDE_CPU_TWO, 2, __hb, SONDE_CPU_NAME(__float2, 2_rn)(1))
#endif

SONDE_CPU_UPDATE(atomicAdd, SONDE_CPU_ONE, __hadd(old, value))
SONDE_CPU_UPDATE(atomicAdd, SONDE_CPU_TWO, __hadd2(old, value))

#undef SONDE_CPU_ALL_OPERATORS
#undef SONDE_CPU_ARITHMETIC
#undef SONDE_CPU_BINARY
#undef SONDE_CPU_COMPARE
#undef SONDE_CPU_CONVERT
#undef SONDE_CPU_CONVERTS
#undef SONDE_CPU_CONVERT_ALL
#undef SONDE_CPU_FORMAT
#undef SONDE_CPU_FUNCTION
#undef SONDE_CPU_FUSED
#undef SONDE_CPU_NAME
#undef SONDE_CPU_NAME2
#undef SONDE_CPU_NARROW
#undef SONDE_CPU_ONE
#undef SONDE_CPU_OPERATOR
#undef SONDE_CPU_OPERATORS
#undef SONDE_CPU_PAIR_OPERATORS
#undef SONDE_CPU_RAW_ONE
#undef SONDE_CPU_RAW_TWO
#undef SONDE_CPU_SATURATE
#undef SONDE_CPU_STEP
#undef SONDE_CPU_TEST
#undef SONDE_CPU_TWO
#undef SONDE_CPU_UNARY
#undef SONDE_CPU_WIDE
