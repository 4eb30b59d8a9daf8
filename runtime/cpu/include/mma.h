// Tensor cores can't run here, but programs count on this header for the short floats.
#pragma once

#include "cuda_bf16.h"
#include "cuda_fp16.h"
#include "sonde_cpu/absent.h"
