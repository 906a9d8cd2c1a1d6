// The tables that instrumented code writes. src/record/layout.rs declares the same ones for the host.
#pragma once

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

enum Kind : u32 { NAN_, INF, OUT_OF_BOUNDS, MISALIGNED, INVALID_RAY, DEPTH_EXCEEDED, RUNAWAY, ASSERT };

// What the words of a Detail hold.
enum Form : u32 {
    NOTHING,
    FLOAT,   // a Note's header and three values, then the address that the value was stored to
    ACCESS,  // address, size, pointer, start, extent
    RAY,     // eight floats
    LIMIT,
};

// One fault at one pixel, in a list that starts at Pixel::first_sighting. Links count from 1.
struct Sighting {
    u32 next, pixel, place_and_kind, events, detail;
};

struct Detail {
    u32 site, form, launch, thread, sample, object, primitive, is_nan;
    u64 words[5];
};

struct Pixel {
    u32 first_sighting, depth, rays;
    float cycles;
};

struct FirstHit {
    u32 written, object, primitive, material;
    float normal[3], uv[2];
};

struct Watch {
    float sum;
    u32 count;
};

// Cleared before each launch.
struct Thread {
    u8 trace_depth, stopped;
    u8 carried;  // bit n: Scratch::last_parcel_tags[n] has been written
    u8 optimistic;
    u32 loop_ticks;
    u32 nested_depth, nested_rays;  // from all frames but that of the ray generation program
};

// What the markers last declared.
struct Context {
    u32 object, primitive, sample, unused;
};

// How a value became non-finite, kept in case it escapes.
//   header:  63..41 the writer's signature | 40 sign | 39..20 the site of the Inf behind a NaN | 19..0 site
//   values:  the operands as doubles; for a load, the value and its address
struct Note {
    u64 header, values[3];
    u32 object, primitive;  // the path may have gone on by the time that the value escapes
};

// The tag of a value that went to the stack, a payload or a call, and could not take the tag with it.
struct Parcel {
    u32 signature, tag;
};

// Shared by threads whose numbers are far apart, so notes and parcels are signed.
struct alignas(32) Scratch {
    u8 atomic_operand[32];
    Note notes[6];
    Parcel parcels[13];
    u32 last_parcel_tags[2];  // of an Inf and of a NaN
    u32 outermost_loop;
};

struct Range {
    u64 start, size;
};

struct Control {
    u32 sighting_count, detail_count, lost_events, runaways, suspected, unused;
    u32 sighting_capacity, detail_capacity, range_count, site_count, variable_count, may_restart;
    u32 launch, kinds, max_trace_depth, scratch_mask;
    u32 launch_width, launch_height, frame_width, frame_height;
    u32 origin_x, origin_y, threads_per_pixel, is_grid;
    Thread* threads;
    Context* contexts;
    Scratch* scratch;
    Pixel* pixels;
    FirstHit* first_hits;
    Sighting* sightings;
    Detail* details;
    const Range* ranges;  // the live allocations, sorted
    Range* variables;     // module variables whose address has been passed on
    const u32* place_of_site;
    Watch* watches[32];
};

static_assert(sizeof(Sighting) == 20 && sizeof(Detail) == 72 && sizeof(Pixel) == 16, "");
static_assert(sizeof(FirstHit) == 36 && sizeof(Thread) == 16 && sizeof(Context) == 16, "");
static_assert(sizeof(Scratch) == 416 && sizeof(Control) == 432, "");

// The linker puts the control block's address in place of the symbol.
__device__ __forceinline__ Control& control() {
    Control* address;
    asm("mov.u64 %0, hotpixel_control;" : "=l"(address));
    return *address;
}

// OptiX refuses `isspacep`, but all frames of a thread lie close together.
constexpr u64 STACK_REACH = 256 << 10;

__device__ __forceinline__ bool is_near(u64 address, const void* local) {
    return address - u64(local) + STACK_REACH < 2 * STACK_REACH;
}

__device__ __forceinline__ Scratch& scratch_of(u32 thread) {
    return control().scratch[thread & control().scratch_mask];
}

__device__ __forceinline__ Context context_of(u32 thread) {
    return control().contexts ? control().contexts[thread] : Context{~0u, ~0u, ~0u};
}

// A thread outside the frame, or of a launch with no mapping, gets the extra pixel after the last.
__device__ __forceinline__ u32 pixel_of(u32 thread) {
    const Control& c = control();
    u32 nowhere = c.frame_width * c.frame_height;
    if (!c.is_grid) return c.threads_per_pixel ? min(thread / c.threads_per_pixel, nowhere) : nowhere;
    u32 row = thread / c.launch_width;
    u32 x = c.origin_x + (thread - row * c.launch_width);
    u32 y = c.origin_y + (row < c.launch_height ? row : row % c.launch_height);
    return x < c.frame_width && y < c.frame_height ? y * c.frame_width + x : nowhere;
}

// OptiX adds twice in a `red.add.f32` on a generic address (driver 580).
__device__ __forceinline__ void add_to(float& sum, float value) {
    asm volatile("red.global.add.f32 [%0], %1;" ::"l"(&sum), "f"(value) : "memory");
}

#define RUNTIME extern "C" __device__ __noinline__
