// Giving tags to non-finite values, and reporting those that escape. src/passes/track_floats/tag.rs explains
// the tags.
#pragma once
#include "record.cuh"

constexpr u32 CLEAN = 0x7f000000, COPIED_INF = 0x7f400000, COPIED_NAN = 0x7f500000;
constexpr u32 DELIBERATE_INF = 0x7f800000, MADE_INF = 0x7f900000, MADE_NAN = 0xffd00000;
constexpr u32 SITE = 0xfffff, INF_BITS = 0x7f800000;

// Flags of hotpixel_arrive and hotpixel_leave.
constexpr u32 PRIVATE = 1;        // the stack, a payload or a call
constexpr u32 GENERIC = 2;        // the address tells whether it is the stack
constexpr u32 IS_FLOAT = 4;       // the code treats the value as a float
constexpr u32 COPIES_COUNT = 8;   // the place is one where even copied bits are a fault
constexpr u32 CONSTANTS_COUNT = 16;  // and so is a deliberate Inf

__device__ __forceinline__ bool is_nan_tag(u32 tag) {
    return (tag & ~SITE) == COPIED_NAN || tag >= MADE_NAN;
}

__device__ __forceinline__ u32 signature(u32 thread) {
    return thread * 0x9e3779b1 + control().launch * 0x85ebca6b;
}

__device__ __forceinline__ Note& note_of(u32 site, u32 thread) {
    return scratch_of(thread).notes[site % 6];
}

__device__ __forceinline__ u64 note_header(u32 site, u32 inf_site, u32 bits, u32 thread) {
    return u64(signature(thread) >> 9) << 41 | u64(bits >> 31) << 40 | u64(inf_site) << 20 | site;
}

__device__ __forceinline__ void write_note(u32 site, u64 header, u64 a, u64 b, u64 c, u32 thread) {
    Context context = context_of(thread);
    note_of(site, thread) = {header, {a, b, c}, context.object, context.primitive};
}

// The tag of a result, given the greatest tag of its operands. `bits` is the result as a float.
__device__ __forceinline__ u32 originate(u32 site, u32 bits, u32 inherited, double a, double b, double c,
                                         u32 thread) {
    u32 magnitude = bits & 0x7fffffff, earlier = inherited & SITE;
    if (magnitude < INF_BITS || magnitude <= inherited) return inherited;
    bool is_nan = magnitude > INF_BITS;
    u32 made = is_nan ? MADE_NAN : MADE_INF;
    if ((inherited & ~SITE) == (is_nan ? COPIED_NAN : COPIED_INF)) return made | earlier;
    write_note(site, note_header(site, is_nan ? earlier : 0, bits, thread), __double_as_longlong(a),
               __double_as_longlong(b), __double_as_longlong(c), thread);
    return made | site;
}

RUNTIME u32 hotpixel_originate(u32 site, u32 bits, u32 inherited, u32 a, u32 b, u32 c, u32 thread) {
    return originate(site, bits, inherited, __uint_as_float(a), __uint_as_float(b), __uint_as_float(c), thread);
}

RUNTIME u32 hotpixel_originate_double(u32 site, u32 bits, u32 inherited, u64 a, u64 b, u64 c, u32 thread) {
    return originate(site, bits, inherited, __longlong_as_double(a), __longlong_as_double(b),
                     __longlong_as_double(c), thread);
}

__device__ __forceinline__ bool is_private(u32 flags, u64 address, u64 local) {
    return flags & PRIVATE || (flags & GENERIC && is_near(address, (void*)local));
}

__device__ __forceinline__ Parcel& parcel_at(u64 address, u32 thread) {
    return scratch_of(thread).parcels[u32(address) / 4 % 13];
}

// The site of a fault of this pixel that was stored next to the address: an accumulation buffer.
__device__ __forceinline__ u32 site_stored_near(u64 address, u32 kind, u32 thread) {
    const Control& c = control();
    volatile Sighting* all = c.sightings;
    for (u32 link = c.pixels[pixel_of(thread)].first_sighting; link; link = all[link - 1].next) {
        u32 detail = (all[link - 1].place_and_kind & 7) == kind ? all[link - 1].detail : 0;
        if (detail && address - c.details[detail - 1].words[4] + 16 < 32) return c.details[detail - 1].site;
    }
    return 0;
}

// The tag of a value that a load, a call or a payload brought in.
RUNTIME u32 hotpixel_arrive(u32 site, u32 bits, u64 address, u32 flags, u64 local, u32 thread) {
    u32 magnitude = bits & 0x7fffffff;
    if (magnitude < INF_BITS) return CLEAN;
    bool is_nan = magnitude > INF_BITS;
    bool is_boxed = (bits & ~SITE) == MADE_NAN && (bits & SITE) - 1 < control().site_count - 1;
    u32 copied = is_nan ? COPIED_NAN : COPIED_INF;
    if (is_private(flags, address, local)) {
        u32 carried = control().threads[thread].carried;
        if (carried && is_boxed) return bits;
        Parcel parcel = parcel_at(address, thread);
        if (parcel.signature == signature(thread) + u32(address) && is_nan_tag(parcel.tag) == is_nan) {
            return parcel.tag;
        }
        // Code that copies a struct as integers moves a value without telling us.
        u32 last = scratch_of(thread).last_parcel_tags[is_nan];
        if (carried >> is_nan & 1 && (flags & IS_FLOAT || !is_nan)) return last;
        if (!is_nan) return DELIBERATE_INF;
    } else if (u32 first_site = is_boxed ? bits & SITE : site_stored_near(address, is_nan ? NAN_ : INF, thread)) {
        return copied | first_site;
    }
    if (!(flags & IS_FLOAT)) return CLEAN;
    write_note(site, note_header(site, 0, bits, thread), bits, address, 0, thread);
    return copied | site;
}

__device__ __forceinline__ void escape(u32 site, u32 kind, u64 address, u32 thread) {
    Detail* detail = hotpixel_count(site, kind, thread);
    if (!detail) return;
    Note note = note_of(site, thread);
    u64 identity = ~0ull << 41 | SITE;
    if ((note.header & identity) == note_header(site, 0, 0, thread)) {
        detail->form = FLOAT;
        detail->object = note.object;
        detail->primitive = note.primitive;
    }
    detail->is_nan = kind == NAN_;
    detail->words[0] = note.header;
    for (int i = 0; i < 3; i++) detail->words[i + 1] = note.values[i];
    detail->words[4] = address;
}

// Up to four values leave the registers, for addresses that are `flags >> 8` bytes apart.
RUNTIME void hotpixel_leave(u32 tag, u32 second, u32 third, u32 fourth, u64 address, u32 flags, u64 local,
                            u32 thread) {
    bool stays_private = is_private(flags, address, local);
    u32 counted = ~0u, counted_before = ~0u;
#pragma unroll 1
    for (int lane = 0; lane < 4; lane++) {
        u32 site = tag & SITE, kind = is_nan_tag(tag) ? NAN_ : INF;
        bool is_deliberate = (tag & ~SITE) == DELIBERATE_INF;
        bool is_fault = is_deliberate ? flags & CONSTANTS_COUNT : tag >= MADE_INF || flags & COPIES_COUNT;
        if (stays_private && tag > CLEAN) {
            parcel_at(address, thread) = {signature(thread) + u32(address), tag};
            if (!is_deliberate) {
                scratch_of(thread).last_parcel_tags[kind == NAN_] = tag;
                control().threads[thread].carried |= 1 << (kind == NAN_);
            }
        } else if (tag > CLEAN && site && site < control().site_count && is_fault) {
            // The lanes of one vector mostly share a fault, which is one event.
            u32 key = place_and_kind(site, kind);
            if (key != counted && key != counted_before) {
                escape(site, kind, address, thread);
                counted_before = counted, counted = key;
            }
        }
        tag = second, second = third, third = fourth, address += flags >> 8;
    }
}
