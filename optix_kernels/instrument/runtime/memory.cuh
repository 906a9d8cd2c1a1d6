// The exact verdict on an access that the inline guard could not pass.
#pragma once
#include "record.cuh"

__device__ __forceinline__ bool holds(Range range, u64 address, u32 size) {
    return address - range.start < range.size && address - range.start + size <= range.size;
}

// How many allocations start at or before the address.
__device__ __forceinline__ u32 ranges_up_to(u64 address) {
    u32 low = 0, high = control().range_count;
    while (low < high) {
        u32 middle = (low + high) / 2;
        if (control().ranges[middle].start <= address) low = middle + 1; else high = middle;
    }
    return low;
}

// Sets `home` to the allocation that the pointer belongs to, if any.
__device__ __forceinline__ bool may_access(u64 address, u32 size, u64 pointer, const void* local, Range& home) {
    const Range* ranges = control().ranges;
    u32 count = ranges_up_to(pointer);
    if (count && pointer - ranges[count - 1].start <= ranges[count - 1].size) {
        home = ranges[count - 1];
        // A pointer to where one allocation ends and the next starts may have come from either.
        bool ends_previous = count > 1 && ranges[count - 2].start + ranges[count - 2].size == pointer;
        return holds(home, address, size) || (ends_previous && holds(ranges[count - 2], address, size));
    }
    if (is_near(pointer, local)) return is_near(address, local);
    // Variables can touch, so a pointer may be in one and at the end of another.
    for (u32 slot = 0; slot < control().variable_count; slot++) {
        Range variable = control().variables[slot];
        if (!variable.size || pointer - variable.start > variable.size) continue;
        home = variable;
        if (holds(home, address, size)) return true;
    }
    if (home.size) return false;
    // The pointer was moved out of its allocation before we saw it, so any live one will do.
    count = ranges_up_to(address);
    return count && holds(ranges[count - 1], address, size);
}

__device__ __forceinline__ void copy_bytes(u64 to, u64 from, u32 size) {
#pragma unroll 1
    for (u32 i = 0; i < size; i++) ((volatile u8*)to)[i] = ((volatile u8*)from)[i];
}

constexpr u32 IS_ATOMIC = 1 << 8;

// Returns an aligned address on which to do the access: its own, or a stand-in. The stand-in holds zeros if
// the access is out of bounds, and a copy of its bytes if it is misaligned.
// With an `extent`, `pointer` is the start of a stack array or variable of that size.
RUNTIME u64 hotpixel_access(u32 site, u32 size_and_flags, u64 address, u64 pointer, u64 extent, u64 local,
                            u32 thread) {
    u32 size = size_and_flags & 0xff;
    Range home = {extent ? pointer : 0, extent};
    bool inside = extent ? holds(home, address, size) : may_access(address, size, pointer, (void*)local, home);
    if (inside && !(address & (size - 1))) return address;

    if (Detail* detail = hotpixel_count(site, inside ? MISALIGNED : OUT_OF_BOUNDS, thread)) {
        detail->form = ACCESS;
        detail->words[0] = address;
        detail->words[1] = size;
        detail->words[2] = pointer;
        detail->words[3] = home.start;
        detail->words[4] = home.size;
    }
    // Atomics cannot work on the stack.
    u64* stand_in = size_and_flags & IS_ATOMIC ? (u64*)scratch_of(thread).atomic_operand : (u64*)local;
    for (int i = 0; i < 4; i++) stand_in[i] = 0;
    if (inside) copy_bytes(u64(stand_in), address, size);
    ((u8*)local)[32] = inside;
    return u64(stand_in);
}

// Completes a store or an atomic that was done on what hotpixel_access returned.
RUNTIME void hotpixel_write_back(u32 size, u64 address, u64 used, u64 local) {
    if (used != address && ((u8*)local)[32]) copy_bytes(address, used, size);
}
