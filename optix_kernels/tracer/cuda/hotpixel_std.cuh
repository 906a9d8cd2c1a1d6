// NVRTC has the maths library, printf and assert built in, but no standard headers. This file answers to
// <cmath>, <cstdio>, <cstdint> and their like, with the names that shaders take from them.
#ifndef HOTPIXEL_STD
#define HOTPIXEL_STD

typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
typedef long long intptr_t;
typedef unsigned long long uintptr_t;

#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#define INT32_MAX INT_MAX
#define UINT32_MAX UINT_MAX
#define FLT_MAX 3.402823466e+38f
#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-7f
#define DBL_MAX 1.7976931348623157e+308
#define DBL_EPSILON 2.2204460492503131e-16
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define M_E 2.71828182845904523536
#define M_PI 3.14159265358979323846
#define M_PI_2 (M_PI / 2)
#define M_PI_4 (M_PI / 4)
#define M_1_PI (1 / M_PI)
#define M_SQRT2 1.41421356237309504880

namespace std {
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::uintptr_t;
using ::abs, ::fabs, ::floor, ::ceil, ::round, ::trunc, ::fmod, ::fmin, ::fmax, ::copysign, ::isnan, ::isinf;
using ::isfinite, ::sqrt, ::cbrt, ::pow, ::exp, ::exp2, ::log, ::log2, ::log10, ::sin, ::cos, ::tan, ::asin;
using ::acos, ::atan, ::atan2, ::tanh, ::printf, ::memcpy, ::memset, ::size_t;
}  // namespace std

#endif
