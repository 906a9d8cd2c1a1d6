#include "prelude.cuh"

CASE(library_functions) {
    float* out = params.output + i;
    out[0] = acosf(x * 0.2f);                // nan 2
    out[8] = logf(x);                        // inf 1
    out[16] = powf(x - 3.0f, 1.5f);          // nan 3
    out[24] = powf(x, -1.0f - x);            // inf 1
    out[32] = expf(x * 15.0f);               // inf 2
    out[40] = fmodf(5.0f, x);                // nan 1
    out[48] = asinf(x - 1.0f);               // nan 5
    out[56] = log2f(x - 1.5f);               // nan 2
    out[64] = float(log(double(x)));         // inf 1
    out[72] = float(acos(x * 0.25));         // nan 3
    out[80] = atanhf(x * 0.125f + 0.125f);   // inf 1
    out[96] = sinhf(x * 14.0f);              // inf 1
    out[104] = coshf(x * 13.5f);             // inf 1
    float decades = log10f(x * 0.3f);        // inf 1
    out[112] = -decades;
    out[88] = 1e38f * x;                     // inf 4
}

CASE(healthy_library_functions) {
    float* out = params.output + i;
    out[0] = acosf(x / 7.0f) + asinf(x / 7.0f) + atan2f(x, 0.0f) + atanf(1.0f / x);
    out[8] = powf(x, 2.2f) + powf(-x, 3.0f) + powf(x, 0.0f) + powf(0.5f, 1.0f / x);
    out[16] = expf(-1.0f / x) + expf(-x * 1e30f) + erff(1.0f / x) + tanhf(x * 1e30f);
    out[24] = sinf(x * 1e9f) + cosf(x * 1e20f) + tanf(x) + fmodf(x * 1e12f, 3.0f) + cbrtf(x) + hypotf(x, x);
    out[32] = float(pow(double(x), 0.3));
    out[56] = float(exp(-800.0 * x));
    out[64] = float(sin(x * 1e12));
    out[72] = float(atan2(0.0, double(x)));
    out[40] = fmaxf(logf(x), -10.0f) + fmaxf(sqrtf(x - 4.0f), 0.0f);
    out[48] = isfinite(1.0f / x) ? 1.0f / x : 0.0f;
}

CASE(deliberate_values) {
    float nearest = __int_as_float(0x7f800000);
    for (int k = 0; k < i; k++) nearest = fminf(nearest, params.input[k + 1]);
    params.output[i] = nearest * 0.999f;
    reinterpret_cast<float4*>(params.output + 32)[i] = make_float4(x, x * x, nearest, __int_as_float(i - 4));
}

struct Vector {
    float x, y, z;
    __device__ Vector operator*(float s) const { return {x * s, y * s, z * s}; }
};

__device__ __noinline__ Vector unit(const Vector& v) {
    float scale = rsqrtf(v.x * v.x + v.y * v.y + v.z * v.z);
    return {v.x * scale, v.y * scale, v.z * scale};  // nan 1
}

CASE(through_a_call) {
    reinterpret_cast<Vector*>(params.output)[i] = unit({x, 2.0f * x, 3.0f * x}) * 0.5f;
}

CASE(through_a_stack_array) {
    float roots[6], inverses[6];
    for (int k = 0; k < 6; k++) {
        roots[k] = sqrtf(x - k);        // nan 3
        inverses[k] = 1.0f / (x - k);   // inf 1
    }
    params.output[i] = roots[int(params.input[3])];
    params.output[i + 8] = inverses[int(params.input[4])];
}

__device__ float clamp(float value, float low, float high) {
    return fmaxf(low, fminf(value, high));
}

__device__ float encode(const float& linear) {
    float curve = powf(linear, 1.0f / 2.4f);
    return linear < 0.0031308f ? 12.92f * linear : 1.055f * curve - 0.055f;
}

__device__ unsigned char quantize(float value) {
    return min(unsigned(clamp(value, 0.0f, 1.0f) * 256.0f), 255u);
}

__device__ uchar4 to_display(const Vector& colour) {
    Vector clamped = {clamp(colour.x, 0.0f, 1.0f), clamp(colour.y, 0.0f, 1.0f), clamp(colour.z, 0.0f, 1.0f)};
    return make_uchar4(quantize(encode(clamped.x)), quantize(encode(clamped.y)), quantize(encode(clamped.z)), 255);
}

CASE(hidden_by_an_8_bit_frame_buffer) {
    float green = sqrtf(x - 2.0f);  // nan 2
    float blue = 1.0f / (x - 5.0f);
    reinterpret_cast<uchar4*>(params.output)[i] = to_display({0.5f * fmaxf(logf(x - 4.0f), 0.0f), green, blue});
}

CASE(hidden_by_packing) {
    float red = sqrtf(x - 3.0f);  // nan 3
    reinterpret_cast<unsigned*>(params.output)[i] = 0xff000000 | int(255.99f * red) | int(x) << 8;
}
