// The ways that a pointer takes to where it is used. Each `ROUTE` returns the pointer that it was given.

#define ROUTE inline __device__ const float*

using Pointer = const float*;
using Bytes = const char*;

__device__ float table[128];
__constant__ float constants[128];

struct Window {
    Bytes bytes;
    size_t offset;
};

ROUTE stepped(Pointer p, int i) {
    for (int k = 0; k < i + ONE; k++) p++;
    return p - i - 1;
}

ROUTE stepped_by_bytes(Pointer p, int i) { return Pointer(Bytes(p) + 4 * ONE) - 1; }
ROUTE chosen(Pointer p, int i) { return ZERO ? params.output : p; }
ROUTE the_lesser(Pointer p, int i) { return p < p + ONE ? p : p + ONE; }
ROUTE aligned_down(Pointer p, int i) { return Pointer((u64(p) + ONE) & ~3ull); }
ROUTE aligned_up(Pointer p, int i) { return Pointer((u64(p) + 3) / 4 * 4); }
ROUTE with_a_low_tag(Pointer p, int i) { return Pointer(through_an_array(u64(p) | ONE) & ~1ull); }
ROUTE with_a_high_tag(Pointer p, int i) { return Pointer(through_an_array(u64(p) | u64(ONE) << 56) << 8 >> 8); }
ROUTE scrambled(Pointer p, int i) { return Pointer(through_an_array(u64(p) ^ params.scene) ^ params.scene); }
ROUTE in_an_array(Pointer p, int i) { return through_an_array(p); }
ROUTE by_pointer(Pointer p, int i) { return through_pointers(p); }
ROUTE by_its_middle(Pointer p, int i) { return through_an_array(p + 64) - 64; }
ROUTE by_its_end(Pointer p, int i) { return there_and_back(p + 128) - 128; }
ROUTE in_a_call(Pointer p, int i) { return there_and_back(p); }
ROUTE in_a_double(Pointer p, int i) { return bits_as<Pointer>(there_and_back(bits_as<double>(p))); }

ROUTE in_two_words(Pointer p, int i) {
    uint2 words = there_and_back(make_uint2(u64(p), u64(p) >> 32));
    return Pointer((u64(words.y) << 32) + words.x);
}

ROUTE with_a_negative_offset(Pointer p, int i) {
    Window window = there_and_back(Window{Bytes(p), size_t(-4ll * ONE)});
    return Pointer(window.bytes + window.offset) + 1;
}

ROUTE in_global_memory(Pointer p, int i) {
    auto slot = reinterpret_cast<Pointer volatile*>(params.output + 64) + i;
    *slot = p;
    return *slot;
}

ROUTE in_a_payload(Pointer p, int i) {
    Relay relay = {bits_as<Weighted>(p), {}};
    trace(&relay, 1.0f);
    return bits_as<Pointer>(relay.to);
}
