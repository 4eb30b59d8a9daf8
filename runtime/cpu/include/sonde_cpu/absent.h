// Stands for each header of what the CPU device can't run. Including one is harmless; using what it
// would declare is an error, which `sonde cc` explains.
#pragma once

#include "../cuda_runtime.h"

#ifdef __cplusplus
namespace cuda {}
namespace nvcuda {}
#endif
