// The values that every pixel gets, faulty or not.
#pragma once
#include "layout.cuh"

// Called when the ray generation program returns.
RUNTIME void hotpixel_finish(u32 depth, u32 rays, u64 cycles, u32 thread) {
    if (const Thread* threads = control().threads) {
        depth = max(depth, threads[thread].nested_depth);
        rays += threads[thread].nested_rays;
    }
    // No channel shows the extra pixel, and all threads of a launch with no mapping would queue up for it.
    u32 index = pixel_of(thread);
    if (index == control().frame_width * control().frame_height) return;
    // Summing across the warp first does not pay, even where all its threads share a pixel.
    Pixel& pixel = control().pixels[index];
    if (depth > pixel.depth) asm volatile("red.global.max.u32 [%0], %1;" ::"l"(&pixel.depth), "r"(depth) : "memory");
    if (rays) asm volatile("red.global.add.u32 [%0], %1;" ::"l"(&pixel.rays), "r"(rays) : "memory");
    add_to(pixel.cycles, cycles);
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
