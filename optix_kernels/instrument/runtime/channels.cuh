// The values that every pixel gets, faulty or not.
#pragma once
#include "layout.cuh"

// Called when the ray generation program returns.
RUNTIME void hotpixel_finish(u32 depth, u32 rays, u64 cycles, u32 thread) {
    if (const Thread* threads = control().threads) {
        depth = max(depth, threads[thread].nested_depth);
        rays += threads[thread].nested_rays;
    }
    u32 index = pixel_of(thread);
    float cost = cycles;
    // Where a pixel's samples are neighbours, 32 atomics on one address would cost a tenth of the launch.
    // OptiX takes no mask but the very result of __activemask.
    u32 warp = __activemask();
    if (!control().is_grid && __ballot_sync(warp, index == __shfl_sync(warp, index, 0)) == ~0u) {
        for (int distance = 16; distance > 0; distance /= 2) {
            depth = max(depth, __shfl_xor_sync(warp, depth, distance));
            rays += __shfl_xor_sync(warp, rays, distance);
            cost += __shfl_xor_sync(warp, cost, distance);
        }
        if (thread != __shfl_sync(warp, thread, 0)) return;
    }
    Pixel& pixel = control().pixels[index];
    if (depth > pixel.depth) atomicMax(&pixel.depth, depth);
    if (rays) atomicAdd(&pixel.rays, rays);
    add_to(pixel.cycles, cost);
}

RUNTIME void hotpixel_first_hit(u32 object, u32 primitive, u32 material, u32 nx, u32 ny, u32 nz, u32 u, u32 v,
                                u32 thread) {
    FirstHit& hit = control().first_hits[pixel_of(thread)];
    if (hit.written) return;
    hit = {1, object, primitive, material,
           {__uint_as_float(nx), __uint_as_float(ny), __uint_as_float(nz)},
           {__uint_as_float(u), __uint_as_float(v)}};
}

RUNTIME void hotpixel_watch(u32 index, u32 value, u32 thread) {
    Watch& watch = control().watches[index][pixel_of(thread)];
    add_to(watch.sum, __uint_as_float(value));
    atomicAdd(&watch.count, 1);
}
