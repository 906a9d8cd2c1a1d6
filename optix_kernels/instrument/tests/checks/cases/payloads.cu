#include "prelude.cuh"

struct Path {
    float3 colour;
    float distance, density;
    unsigned seed;
    int done;
};

extern "C" __global__ void __closesthit__main() {
    Path& path = payload<Path>();
    float x = launch_index();
    path.distance = sqrtf(x - 6.0f);
    path.colour.y = sqrtf(x - 2.0f);    // nan 2 in copied_from_the_payload computed_from_the_payload sign_changed_in_the_payload length_of_the_payload
    path.density = 1.0f / (x - 4.0f);   // inf 1 in infinite_density
    path.seed = 0xffd00001 + launch_index();
    path.done = -1;
}

extern "C" __global__ void __miss__main() {
    Path& path = payload<Path>();
    path.distance = __int_as_float(0x7f800000);
    path.done = 1;
}

CASE(copied_from_the_payload) {
    Path path = {};
    trace(&path, 1.0f);
    reinterpret_cast<float3*>(params.output)[i] = path.colour;
}

CASE(computed_from_the_payload) {
    Path path = {};
    trace(&path, 1.0f);
    params.output[i] = path.colour.y * 0.5f + fmaxf(path.distance, 0.0f);
}

CASE(sign_changed_in_the_payload) {
    Path path = {};
    trace(&path, 1.0f);
    params.output[i] = copysignf(path.colour.y, x - 3.0f);
}

CASE(length_of_the_payload) {
    Path path = {};
    trace(&path, 1.0f);
    params.output[i] = hypotf(path.colour.y, 1.0f);
}

CASE(infinite_density) {
    Path path = {};
    trace(&path, 1.0f);
    params.output[i] = path.density * 2.0f;
}

CASE(harmless_payload) {
    Path path = {};
    trace(&path, 1.0f);
    reinterpret_cast<int*>(params.output)[i] = path.done;
    trace(&path, -1.0f);
    params.output[i + 8] = path.distance;
}

CASE(nan_ray_in_a_loop_that_only_a_miss_ends) {
    Path path = {};
    float direction = -sqrtf(x - 3.0f) - 1.0f;  // nan 3
    for (int bounce = 0; path.done != 1 && bounce < 100; bounce++) {
        trace(&path, direction);  // invalid_ray 3
    }
    params.output[i] = path.done;
}
