// Programs include this for its version. The driver API loads GPU code, so there is none here.
#pragma once

#include <stdint.h>
#include <stdlib.h>

#define CUDA_VERSION 12040
