// All that a kernel may use without an include.
#pragma once

// A failed assert in a kernel ends the launch, not the process.
#define __assert_fail sonde_cpu_assert_fail

#include <assert.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <new>

// `sonde cc` calls this in the place of a template's body that g++ refuses.
__attribute__((error("this template has errors"))) void sonde_cpu_faulty_template();

#include "async_copies.h"
#include "atomics.h"
#include "barriers.h"
#include "bits.h"
#include "extremes.h"
#include "launch.h"
#include "loads.h"
#include "maths.h"
#include "ptx.h"
#include "ptx_matrices.h"
#include "rounding.h"
#include "shifts.h"
#include "textures.h"
#include "warp.h"

namespace sonde_cpu {

// `sonde cc` puts this before each early `return`, in code that can be checked.
constexpr void leave_early() {
  if (!__builtin_is_constant_evaluated()) sonde_cpu_excuse();
}

}  // namespace sonde_cpu
