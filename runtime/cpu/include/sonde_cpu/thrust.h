// Each of Thrust's headers brings all that the CPU device has of it.
#pragma once

#include "extensions.h"
#include "thrust/algorithms.h"
#include "thrust/containers.h"
#include "thrust/functions.h"
#include "thrust/vocabulary.h"
