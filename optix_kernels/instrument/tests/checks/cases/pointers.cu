#include "prelude.cuh"

struct Span {
    float* first;
    int length;
    __device__ float& operator[](int index) const { return first[index]; }
};

CASE(overrun_through_an_accessor) {
    Span span = {params.input, 128};
    params.output[i] = span[125 + i];  // out_of_bounds 5
}

__device__ __noinline__ float sum(const float* values, int count) {
    float total = 0.0f;
#pragma unroll 1
    for (int k = 0; k < count; k++) total += values[k];  // out_of_bounds 3
    return total;
}

CASE(stack_array_overrun_in_a_callee) {
    float values[4] = {x, x, x, x}, after[8];
    for (int k = 0; k < 8; k++) after[k] = params.input[k];
    params.output[i] = sum(values, i) + after[i];
}

CASE(stack_array_write) {
    float values[6] = {};
    values[i] = x;  // out_of_bounds 2
    params.output[i] = values[int(params.input[2])];
}

CASE(stack_array_overrun_into_padding) {
    float2 before = {x, x};
    float values[3] = {1, 2, x};
    float4 after = {x, x, x, x};
    params.output[i] = values[i / 2] + before.y + after.w;  // out_of_bounds 2
}

struct Record {
    float values[40];
};

CASE(overrun_by_a_struct_copy) {
    Record record = reinterpret_cast<const Record*>(params.input)[i / 2];  // out_of_bounds 2
    params.output[i] = record.values[i];
}

__device__ float table[5] = {1, 2, 3, 4, 5};
__constant__ float weights[3] = {1, 2, 3};

CASE(module_variables) {
    float a = table[i];    // out_of_bounds 3
    float b = weights[i];  // out_of_bounds 5
    const float* either = i & 1 ? table : params.input;
    params.output[i] = a + b + either[i / 2];
}

CASE(null_and_wild) {
    float* pointer = i < 2 ? reinterpret_cast<float*>(size_t(params.input[0])) : params.input;
    params.output[i] = pointer[3];                                    // out_of_bounds 2
    *reinterpret_cast<float*>(0x123456789a00ull + 4 * i) = x;         // out_of_bounds 8
    params.output[i == 7 ? 1ll << 36 : i] = x;                        // out_of_bounds 1
    atomicAdd(reinterpret_cast<int*>(params.output) + 20 * i, 0);     // out_of_bounds 1
}

CASE(packed_records) {
    const char* bytes = reinterpret_cast<const char*>(params.input);
    float4 colour = *reinterpret_cast<const float4*>(bytes + 20 * i);  // misaligned 6
    params.output[i] = colour.x + colour.y + colour.z + colour.w;
}

CASE(healthy_walks) {
    float total = 0.0f;
    for (const float *p = params.input + i, *end = params.input + 128; p != end; p++) total += *p;
    for (const float* p = params.neighbour + 128; p > params.neighbour + i;) total += *--p;
    for (int k = i; k < 128; k++) total += params.input[k] * params.neighbour[127 - k];
    memcpy(params.output + 8 * i + 8, params.input + i, 4 * i);
    params.output[i] = total;
}

CASE(assertions) {
    assert(i != 3);  // assert 1
    params.output[i] = x;
    if (i == 5) __trap();  // assert 1
}
