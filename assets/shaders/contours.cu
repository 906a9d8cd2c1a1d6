// Paints height contours, and shows three ways to look inside a shader: a watch, an assertion and printf.
//
//     hotpixel assets/demo-healthy.glb --shader assets/shaders/contours.cu
#include "hotpixel.cuh"

__device__ void shade(const Hit& hit, Surface& surface) {
    float level = 5 * hit.position.y;
    float within = level - floorf(level);
    if (within > 0.85f) surface.base_color *= 0.15f;

    // The overlay "watch.height".
    if (hit.depth == 0) HOTPIXEL_WATCH("height", hit.position.y);
    // It would paint the pixels where it fails.
    HOTPIXEL_ASSERT(within >= 0 && within <= 1);
    // Silent, but for the pixel being debugged.
    printf("bounce %u: object %u at height %.3f\n", hit.depth, hit.instance, hit.position.y);
}
