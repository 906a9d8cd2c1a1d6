// Ordinary CUDA C++ for the devices to run. main.rs defines SINGLES and DOUBLES, lists of expressions in x and y.
#include <cuda_fp16.h>

struct Params {
    const double2* inputs;
    double* outputs;
};
extern "C" {
__constant__ Params params;
}

struct Mixed {
    char tag;
    short counts[3];
    double weight;
};

__device__ const char* const WORDS[] = {"zero", "one", "two", "three"};
__constant__ float STEPS[2][3] = {{1, 2}, {4, 8, 16}};

__device__ __noinline__ Mixed bump(Mixed value, int index) {
    value.counts[index % 3] += value.tag;
    value.weight *= 2;
    return value;
}

__device__ double by_value(int index, double weight) {
    Mixed before = {-3, {10, 20, 30}, weight}, after = bump(before, index);
    return after.counts[index % 3] - before.counts[index % 3] + after.weight;
}

__device__ __noinline__ void sort(float* values, int count) {
    for (int i = 1; i < count; i++) {
        for (int j = i; j > 0 && values[j] < values[j - 1]; j--) {
            float held = values[j];
            values[j] = values[j - 1];
            values[j - 1] = held;
        }
    }
}

__device__ float median(float a, float b, float c) {
    float values[] = {a, b, c};
    sort(values, 3);
    return values[1];
}

__device__ float pick(int index, float x) {
    switch (index) {
        case 0: return x + 1;
        case 1: return x * 3;
        case 2: x = -x;
        case 3: return x - 5;
        case 4: return x / 4;
        default: return 9;
    }
}

__device__ double count_atomically(double* place, float x) {
    atomicAdd(place, 2.0);
    atomicAdd(place, static_cast<double>(x));
    return __longlong_as_double(atomicExch(reinterpret_cast<unsigned long long*>(place), 0));
}

#define STORE(...) *output = (__VA_ARGS__), output++;

extern "C" __global__ void __raygen__library() {
    unsigned thread;
    asm("call (%0), _optix_get_launch_index_x, ();" : "=r"(thread));
    double* output = params.outputs + thread * OUTPUTS;
    {
        float x = params.inputs[thread].x, y = params.inputs[thread].y;
        int n = static_cast<unsigned>(fabsf(x)) % 6;
        SINGLES
    }
    double x = params.inputs[thread].x, y = params.inputs[thread].y;
    DOUBLES
}

extern "C" __global__ void __miss__nothing() {}
