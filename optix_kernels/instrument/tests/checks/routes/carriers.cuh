// Ways to carry a value of any type, which the routes of floats and of pointers share.

using u32 = unsigned;
using u64 = unsigned long long;

// Zero and one, but the compiler cannot tell.
#define ZERO int(params.input[0])
#define ONE int(params.input[1])

#define TWICE(text) text text
#define TIMES_8(text) TWICE(TWICE(TWICE(text)))

// Too large for hotpixel to inline where it is called twice.
template <class T>
__device__ __noinline__ T far_away(T value, int skipped) {
    if (skipped) asm volatile(TIMES_8(TIMES_8(TIMES_8(TWICE(TWICE("add.u32 %0, %0, 1;"))))) : "+r"(skipped));
    return value;
}

template <class T>
__device__ __forceinline__ T there_and_back(T value) {
    return far_away(far_away(value, ZERO), ZERO);
}

template <class T>
__device__ __noinline__ void assign(T* to, const T* from) {
    *to = *from;
}

template <class T>
__device__ __forceinline__ T through_pointers(T value) {
    T copy;
    assign(&copy, &value);
    return copy;
}

template <class T>
__device__ __forceinline__ T through_an_array(T value) {
    T values[3] = {};
    values[ONE] = value;
    return values[ZERO + 1];
}

template <class To, class From>
__device__ __forceinline__ To bits_as(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

struct alignas(8) Weighted {
    float value;
    int count;
};

// The closest-hit program copies `from` to `to`.
struct Relay {
    Weighted from, to;
};

extern "C" __global__ void __closesthit__main() { payload<Relay>().to = payload<Relay>().from; }
extern "C" __global__ void __miss__main() {}
