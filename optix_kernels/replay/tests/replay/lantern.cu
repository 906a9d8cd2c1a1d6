// The program that the tests replay. `params.mode` chooses what goes wrong, at launch index 2.
//
// lantern.debug.ptx and lantern.lines.ptx are this file as NVRTC 13 compiles it for compute_75, with -G and
// with -lineinfo, and with the folder taken out of `.file`.
enum Mode { HEALTHY, BAD_ROOT, READ_PAST_END, STACK_OVERRUN, LATE_FAULT, ENDLESS, BAD_PAYLOAD, TWO_ROOTS };

struct Params {
    const float* table;
    float* image;
    unsigned long long scene;
    Mode mode;
};
extern "C" __constant__ Params params;

struct Light {
    float3 colour;
    short sides[2];
    bool is_on;
};

__device__ __forceinline__ float half_of(float whole) {
    float part = 0.5f * whole;
    return part;
}

__device__ __noinline__ void dim(Light& light, float amount) {
    light.colour.y *= amount;
    light.is_on = amount > 0;
}

__device__ __noinline__ float trace(float tilt) {
    unsigned word = __float_as_uint(tilt);
    asm volatile("{ .reg .b32 z, one, o<32>; .reg .f32 zero, unit, far;"
                 "mov.b32 z, 0; mov.b32 one, 1; mov.f32 zero, 0.0; mov.f32 unit, 1.0; mov.f32 far, 100.0;"
                 "call (%0,o1,o2,o3,o4,o5,o6,o7,o8,o9,o10,o11,o12,o13,o14,o15,o16,o17,o18,o19,o20,o21,o22,o23,o24,"
                 "o25,o26,o27,o28,o29,o30,o31), _optix_trace_typed_32, (z,%1,zero,zero,zero,zero,zero,%2,zero,far,"
                 "zero,one,z,z,z,z,one,%0,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z,z); }"
                 : "+r"(word) : "l"(params.scene), "f"(tilt));
    return __uint_as_float(word);
}

extern "C" __global__ void __closesthit__main() {
    float glow = sqrtf(params.mode == BAD_PAYLOAD ? params.table[1] - 2 : params.table[4]);
    asm volatile("call _optix_set_payload, (%0, %1);" ::"r"(0), "r"(__float_as_uint(glow)));
}

extern "C" __global__ void __miss__main() {}

extern "C" __global__ void __raygen__main() {
    unsigned x;
    asm volatile("call (%0), _optix_get_launch_index_x, ();" : "=r"(x));
    Mode mode = x == 2 ? params.mode : HEALTHY;
    Light light = {{1, 2, 3}, {-4, 5}, false};
    float amount = half_of(params.table[x + 1]);
    dim(light, amount);
    printf("x = %u, %s, %.2f\n", x, light.is_on ? "on" : "off", light.colour.y);

    int turns = mode == LATE_FAULT ? 30000 : 3;
    float sum = 0;
    for (int turn = 0; turn < turns || mode == ENDLESS; turn++) {
        sum += params.table[turn & 3];
    }
    float weights[2] = {10, 20};
    float after[2] = {30, 40};
    weights[mode == STACK_OVERRUN ? x : x & 1] = 99;
    float fetched = params.table[mode == READ_PAST_END ? 8 + x : x];
    float root = sqrtf(mode == BAD_ROOT || mode == LATE_FAULT ? -fetched : fetched);
    float kept = 0;
    for (int round = 1; round < 3; round++) {
        kept = sqrtf(mode == TWO_ROOTS ? -round * fetched : 0);
    }
    light.colour.x = root + kept;
    float seen = trace(1) + trace(-1);
    params.image[x] = light.colour.x + seen + sum + weights[x & 1] + after[x & 1];
}
