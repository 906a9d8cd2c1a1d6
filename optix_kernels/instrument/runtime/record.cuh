// Counting an event against its pixel and place.
#pragma once
#include "layout.cuh"

__device__ __forceinline__ u32 place_and_kind(u32 site, u32 kind) {
    return control().place_of_site[site] << 3 | kind;
}

// Returns the detail for the caller to fill if this is the fault's first event at the pixel, and else null.
RUNTIME Detail* hotpixel_count(u32 site, u32 kind, u32 thread) {
    Control& c = control();
    if (!(c.kinds >> kind & 1)) return nullptr;
    u32 pixel = pixel_of(thread), key = place_and_kind(site, kind), mine = 0;
    volatile Sighting* all = c.sightings;
    u32* head = &c.pixels[pixel].first_sighting;
    bool first_of_kind = true;
    // Threads that share a pixel race to add the same sighting. A loser's stays behind with no events.
    for (u32 first = *(volatile u32*)head;;) {
        for (u32 link = first; link; link = all[link - 1].next) {
            u32 other = all[link - 1].place_and_kind;
            if (other == key) {
                atomicAdd(&c.sightings[link - 1].events, 1);
                return nullptr;
            }
            first_of_kind &= (other & 7) != kind;
        }
        if (!mine && *(volatile u32*)&c.sighting_count < c.sighting_capacity) {
            mine = atomicAdd(&c.sighting_count, 1) + 1;
        }
        if (!mine || mine > c.sighting_capacity) {
            atomicAdd(&c.lost_events, 1);
            return nullptr;
        }
        all[mine - 1].next = first;
        all[mine - 1].pixel = pixel;
        all[mine - 1].place_and_kind = key;
        __threadfence();
        u32 seen = atomicCAS(head, first, mine);
        if (seen == first) break;
        first = seen;
    }
    atomicAdd(&c.sightings[mine - 1].events, 1);

    // The second half of the details is kept for each pixel's first fault of a kind.
    if (*(volatile u32*)&c.detail_count >= c.detail_capacity >> !first_of_kind) return nullptr;
    u32 index = atomicAdd(&c.detail_count, 1);
    if (index >= c.detail_capacity) return nullptr;
    Context context = context_of(thread);
    c.details[index] = {site, NOTHING, c.launch, thread, context.sample, context.object, context.primitive};
    all[mine - 1].detail = index + 1;
    return &c.details[index];
}

RUNTIME void hotpixel_assert(u32 site, u32 stop, u32 thread) {
    hotpixel_count(site, ASSERT, thread);
    if (stop) control().threads[thread].stopped = 1;
}

RUNTIME void hotpixel_too_deep(u32 site, u32 thread) {
    if (Detail* detail = hotpixel_count(site, DEPTH_EXCEEDED, thread)) {
        detail->form = LIMIT;
        detail->words[0] = control().max_trace_depth;
    }
}

__device__ __forceinline__ u64 pair(u32 low, u32 high) {
    return u64(high) << 32 | low;
}

// A ray that its mask hides from everything is how branch-free code switches a lane off.
RUNTIME void hotpixel_invalid_ray(u32 site, u32 ox, u32 oy, u32 oz, u32 dx, u32 dy, u32 dz, u32 tmin, u32 tmax,
                                  u32 mask, u32 thread) {
    if (Detail* detail = mask ? hotpixel_count(site, INVALID_RAY, thread) : nullptr) {
        detail->form = RAY;
        detail->words[0] = pair(ox, oy);
        detail->words[1] = pair(oz, dx);
        detail->words[2] = pair(dy, dz);
        detail->words[3] = pair(tmin, tmax);
    }
}

constexpr u32 ITERATIONS_PER_TICK = 1024;
// Once the budget is spent, this many more iterations show which loop it is that does not end.
constexpr u32 WATCHED_ITERATIONS = 2048;
// A frame with this many runaways has an endless loop beyond doubt, and later threads get a small budget.
constexpr u32 MANY_RUNAWAYS = 4096, SMALL_BUDGET = 16384;
constexpr u32 WATCHING = 1u << 31;

// Returns the iterations that the frame may run before it asks again, or -1 if the thread is to stop.
// `loop` is the site, with the depth of nesting above its 20 bits.
RUNTIME u32 hotpixel_tick(u32 loop, u32 budget, u32 thread) {
    Control& c = control();
    Thread& state = c.threads[thread];
    if (state.stopped) return ~0u;
    u32& outermost = scratch_of(thread).outermost_loop;
    u32 ticks = ++state.loop_ticks;
    if (ticks < WATCHING) {
        if (*(volatile u32*)&c.runaways >= MANY_RUNAWAYS) budget = min(budget, SMALL_BUDGET);
        if (ticks < budget / ITERATIONS_PER_TICK) return ITERATIONS_PER_TICK;
        state.loop_ticks = WATCHING;
        outermost = loop;
        return 0;
    }
    outermost = min(outermost, loop);
    if (ticks < WATCHING + WATCHED_ITERATIONS) return 0;
    state.stopped = 1;
    if (atomicAdd(&c.runaways, 1) >= MANY_RUNAWAYS) budget = min(budget, SMALL_BUDGET);
    if (Detail* detail = hotpixel_count(outermost & 0xfffff, RUNAWAY, thread)) {
        detail->form = LIMIT;
        detail->words[0] = budget;
    }
    return ~0u;
}
