// NVTX's C++ interface. With no profiler attached it does nothing, on hardware too.
#pragma once

#include "../nvToolsExt.h"

namespace nvtx3 {

// Takes any description of a range, and keeps none.
struct event_attributes {
  template <class... Anything>
  constexpr event_attributes(const Anything&...) {}
};
using argb = event_attributes;
using category = event_attributes;
using color = event_attributes;
using message = event_attributes;
using payload = event_attributes;
using rgb = event_attributes;

struct domain {
  struct global {};
};

template <class Domain = domain::global>
struct __attribute__((unused)) scoped_range_in : event_attributes {
  using event_attributes::event_attributes;
};
using scoped_range = scoped_range_in<>;
template <class Domain = domain::global>
using registered_string_in = event_attributes;
using registered_string = event_attributes;
using unique_range = scoped_range;

template <class... Anything>
void mark(const Anything&...) {}
template <class Domain, class... Anything>
void mark_in(const Anything&...) {}

}  // namespace nvtx3

#define NVTX3_FUNC_RANGE()
#define NVTX3_FUNC_RANGE_IN(domain)
