// Each of CUB's headers brings all that the CPU device has of it.
#pragma once

#include "../sonde_cpu/cub/collectives.h"
#include "../sonde_cpu/cub/device.h"
#include "../sonde_cpu/cub/exchange.h"
#include "../sonde_cpu/cub/ranks.h"
#include "../sonde_cpu/cub/sorts.h"
#include "../sonde_cpu/cub/utilities.h"
#include "../sonde_cpu/extensions.h"

namespace hipcub = cub;
