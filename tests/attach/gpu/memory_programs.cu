// Adds up one word from each kind of memory. The pointers are in a table on the device, where hotpixel does not
// look, so only its hooks can have made them known.

#include <optix.h>

#include "memory.h"

extern "C" {
__constant__ Parameters parameters;
}

__device__ unsigned in_the_module[4] = {0, 0, 0, 0};

extern "C" __global__ void __raygen__add() {
    const unsigned x = optixGetLaunchIndex().x;
    unsigned sum = in_the_module[x % 4];
    for (unsigned kind = 0; kind < parameters.kinds; ++kind) {
        sum += parameters.arrays[kind].words[parameters.arrays[kind].length - 1 - x];
    }
    parameters.sums[x] = sum;
}

extern "C" __global__ void __miss__nothing() {}
