// CuPy's complex numbers ask Thrust for the name of its namespace, and for nothing else.
#pragma once

#define THRUST_NAMESPACE_BEGIN namespace thrust {
#define THRUST_NAMESPACE_END }
#define THRUST_NS_QUALIFIER ::thrust
