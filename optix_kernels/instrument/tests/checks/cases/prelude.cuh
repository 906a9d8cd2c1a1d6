// What the cases share. Each `CASE` is a ray generation program that runs on eight pixels. A line that is to
// be reported ends with the kind of fault and its number of pixels; nothing else may be reported.

struct Parameters {
    float* input;  // 128 floats, each holding its index
    float* neighbour;
    float* output;
    unsigned long long scene;
};

extern "C" __constant__ Parameters params;
__constant__ Parameters params;

__device__ __forceinline__ unsigned launch_index() {
    unsigned index;
    asm("call (%0), _optix_get_launch_index_x, ();" : "=r"(index));
    return index;
}

#define CASE(name)                                                    \
    static __device__ __forceinline__ void name(int i, float x);      \
    extern "C" __global__ void __raygen__##name() {                   \
        name(launch_index(), float(launch_index()));                  \
    }                                                                 \
    static __device__ __forceinline__ void name(int i, float x)

// Programs other than the ray generation get a pointer to its stack in their payload.
template <class T>
__device__ __forceinline__ T& payload() {
    unsigned low, high;
    asm volatile("call (%0), _optix_get_payload, (%1);" : "=r"(low) : "r"(0));
    asm volatile("call (%0), _optix_get_payload, (%1);" : "=r"(high) : "r"(1));
    return *reinterpret_cast<T*>(static_cast<unsigned long long>(high) << 32 | low);
}

__device__ __forceinline__ void trace(const void* payload, float direction_z) {
    auto address = reinterpret_cast<unsigned long long>(payload);
    asm volatile(
        "{ .reg .b32 w<32>; call (w0, w1, w2, w3, w4, w5, w6, w7, w8, w9, w10, w11, w12, w13, w14, w15, w16, "
        "w17, w18, w19, w20, w21, w22, w23, w24, w25, w26, w27, w28, w29, w30, w31), _optix_trace_typed_32, "
        "(%0, %1, %2, %2, %2, %2, %2, %3, %2, %4, %2, %5, %0, %0, %0, %0, %6, %7, %8, %0, %0, %0, %0, %0, %0, "
        "%0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0, %0); }" ::"r"(0),
        "l"(params.scene), "f"(0.0f), "f"(direction_z), "f"(1e16f), "r"(1), "r"(2), "r"(unsigned(address)),
        "r"(unsigned(address >> 32))
        : "memory");
}
