// The ways that a float takes from where it is made to where it is stored. Each `ROUTE` keeps a NaN a NaN, an Inf
// an Inf, and a small number a small number. Each `SINK` lets it escape.

#define ROUTE inline __device__ float
#define SINK inline __device__ void

struct Mixed {
    double wide;
    char flag;
    float values[3];
};

ROUTE scaled(float v, int i) { return v * 1.5f + i; }
ROUTE divided(float v, int i) { return v / (i + 1.0f); }
ROUTE negated(float v, int i) { return -v; }
ROUTE made_positive(float v, int i) { return fabsf(v); }
ROUTE given_a_sign(float v, int i) { return copysignf(v, i - 3.5f); }
ROUTE sign_bit_flipped(float v, int i) { return __uint_as_float(__float_as_uint(v) ^ 0x80000000u); }
ROUTE rounded(float v, int i) { return floorf(v); }
ROUTE selected(float v, int i) { return ZERO ? float(i) : v; }
ROUTE as_a_double(float v, int i) { return float(double(v) * 1.0000001); }
ROUTE as_a_length(float v, int i) { return hypotf(v, 1.0f); }
ROUTE as_a_root(float v, int i) { return sqrtf(fabsf(v)); }
ROUTE as_a_cube_root(float v, int i) { return cbrtf(v); }
ROUTE as_a_logarithm(float v, int i) { return logf(fabsf(v) + 1.0f); }
ROUTE as_a_power(float v, int i) { return powf(fabsf(v) + 1.0f, 0.7f); }
ROUTE with_its_exponent_changed(float v, int i) { return ldexpf(v, ONE); }

ROUTE in_a_half(float v, int i) {
    asm("{ .reg .b16 half; cvt.rn.f16.f32 half, %0; cvt.f32.f16 %0, half; }" : "+f"(v));
    return v;
}

ROUTE as_an_exponential(float v, int i) { return expf(fabsf(v) * 1e-3f); }
ROUTE as_a_double_exponential(float v, int i) { return float(exp(fabsf(v) * 1e-3)); }
ROUTE as_an_area_sine(float v, int i) { return asinhf(v); }
ROUTE as_a_small_logarithm(float v, int i) { return log1pf(fabsf(v)); }
ROUTE rounded_away(float v, int i) { return roundf(v); }
ROUTE as_a_mantissa(float v, int i) { return frexpf(v, &i); }

ROUTE summed_in_a_loop(float v, int i) {
    float sum = 0.0f;
    for (int k = 0; k <= ONE; k++) sum += k == ONE ? v : 1.0f;
    return sum;
}

ROUTE in_an_array(float v, int i) { return through_an_array(v); }
ROUTE in_an_array_of_bits(float v, int i) { return __uint_as_float(through_an_array(__float_as_uint(v))); }
ROUTE in_an_array_of_structs(float v, int i) { return through_an_array(Weighted{v, -1}).value; }
ROUTE in_an_array_of_vectors(float v, int i) { return through_an_array(make_float4(1, 2, v, i)).z; }
ROUTE in_an_array_of_doubles(float v, int i) { return float(through_an_array(double(v))); }
ROUTE by_pointer(float v, int i) { return through_pointers(v); }
ROUTE by_pointer_in_a_struct(float v, int i) { return through_pointers(Mixed{1.0, 2, {3, v, 4}}).values[1]; }
ROUTE in_a_call(float v, int i) { return there_and_back(v); }
ROUTE in_a_call_as_bits(float v, int i) { return __uint_as_float(there_and_back(__float_as_uint(v))); }
ROUTE in_a_call_as_a_double(float v, int i) { return float(there_and_back(double(v))); }
ROUTE in_a_call_in_a_struct(float v, int i) { return there_and_back(Mixed{1.0, 2, {3, v, 4}}).values[1]; }
ROUTE in_a_call_in_a_low_word(float v, int i) {
    return bits_as<Weighted>(there_and_back(bits_as<u64>(Weighted{v, -1}))).value;
}
ROUTE in_a_call_in_a_high_word(float v, int i) {
    return __uint_as_float(there_and_back(u64(__float_as_uint(v)) << 32 | i) >> 32);
}

ROUTE in_a_payload(float v, int i) {
    Relay relay = {{v, i}, {}};
    trace(&relay, 1.0f);
    return relay.to.value;
}

SINK stored(float v, int i) { params.output[i] = v; }
SINK stored_as_bits(float v, int i) { reinterpret_cast<u32*>(params.output)[i] = __float_as_uint(v); }
SINK stored_in_a_vector(float v, int i) { reinterpret_cast<float4*>(params.output)[i] = make_float4(i, v, 0, 1); }
SINK stored_in_a_struct(float v, int i) { reinterpret_cast<Weighted*>(params.output)[i] = {v, i}; }
SINK stored_as_a_double(float v, int i) { reinterpret_cast<double*>(params.output)[i] = v; }
SINK stored_by_a_call(float v, int i) { assign(params.output + i, &v); }
SINK accumulated(float v, int i) { params.output[i] += v; }
SINK added_atomically(float v, int i) { atomicAdd(params.output + i, v); }
