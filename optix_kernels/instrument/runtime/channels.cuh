// The values that every pixel gets, faulty or not.
#pragma once
#include "layout.cuh"

// Called when the ray generation program returns.
RUNTIME void hotpixel_finish(u32 depth, u32 rays, u64 cycles, u32 thread) {
    depth = max(depth, control().threads[thread].nested_depth);
    rays += control().threads[thread].nested_rays;
    Pixel& pixel = control().pixels[pixel_of(thread)];
    if (depth > pixel.depth) atomicMax(&pixel.depth, depth);
    if (rays) atomicAdd(&pixel.rays, rays);
    add_to(pixel.cycles, float(cycles));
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
