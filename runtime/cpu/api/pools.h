#pragma once

namespace sonde_cpu {

// Takes memory that is being freed off its pool's books, if it came from one.
void leave_pool(void* pointer);
void destroy_all_pools();

}  // namespace sonde_cpu
