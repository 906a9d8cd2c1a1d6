// An ordinary OptiX application that knows nothing of hotpixel, with one mistake chosen by a flag.
//
//     nvcc -I "$OPTIX_INCLUDE" -ptx -lineinfo programs.cu
//     nvcc -I "$OPTIX_INCLUDE" main.cpp -o example
//     hotpixel run -- ./example --fault misaligned
//
// Without hotpixel, some of the mistakes can hang the GPU.

#include <map>

#include "host.h"
#include "parameters.h"

const std::map<std::string, Fault> FAULTS = {
    {"none", Fault::none},
    {"misaligned", Fault::misaligned},
    {"past-the-end", Fault::past_the_end},
    {"neighbour", Fault::neighbour},
    {"use-after-free", Fault::use_after_free},
    {"payload-nan", Fault::payload_nan},
    {"clamped-nan", Fault::clamped_nan},
    {"nan-ray", Fault::nan_ray},
    {"recursion", Fault::recursion},
    {"assertion", Fault::assertion},
    {"freed-vertices", Fault::freed_vertices},
};

constexpr unsigned MAX_TRACE_DEPTH = 2;
constexpr unsigned PIXELS = IMAGE_SIDE * IMAGE_SIDE;

OptixTraversableHandle build_floor(OptixDeviceContext context, Fault fault) {
    const float low = 32.0f, high = IMAGE_SIDE - 32.0f;
    float3* vertices = upload<float3>({{low, low, 0}, {high, low, 0}, {high, high, 0}, {low, high, 0}});
    const CUdeviceptr vertex_buffer = address(vertices);
    const unsigned flags = OPTIX_GEOMETRY_FLAG_DISABLE_ANYHIT;
    OptixBuildInput input = {};
    input.type = OPTIX_BUILD_INPUT_TYPE_TRIANGLES;
    input.triangleArray.vertexBuffers = &vertex_buffer;
    input.triangleArray.numVertices = 4;
    input.triangleArray.vertexFormat = OPTIX_VERTEX_FORMAT_FLOAT3;
    input.triangleArray.indexBuffer = address(upload<uint3>({{0, 1, 2}, {0, 2, 3}}));
    input.triangleArray.numIndexTriplets = 2;
    input.triangleArray.indexFormat = OPTIX_INDICES_FORMAT_UNSIGNED_INT3;
    input.triangleArray.flags = &flags;
    input.triangleArray.numSbtRecords = 1;
    if (fault == Fault::freed_vertices) {
        CHECK(cudaFree(vertices));
    }

    OptixAccelBuildOptions options = {};
    options.operation = OPTIX_BUILD_OPERATION_BUILD;
    OptixAccelBufferSizes sizes;
    CHECK(optixAccelComputeMemoryUsage(context, &options, &input, 1, &sizes));
    char* temporary = allocate<char>(sizes.tempSizeInBytes);
    char* output = allocate<char>(sizes.outputSizeInBytes);
    OptixTraversableHandle floor;
    CHECK(optixAccelBuild(context, nullptr, &options, &input, 1, address(temporary), sizes.tempSizeInBytes,
                          address(output), sizes.outputSizeInBytes, &floor, nullptr, 0));
    CHECK(cudaFree(temporary));
    CHECK(cudaFree(vertices));
    return floor;
}

Parameters make_parameters(OptixTraversableHandle scene, Fault fault) {
    std::vector<float> shades;
    for (unsigned index = 0; index < PALETTE_LENGTH; ++index) {
        shades.push_back(0.1f + 0.9f * index / PALETTE_LENGTH);
    }
    float* patch_palette = upload(shades);
    const float* palette = upload(shades);
    Parameters parameters = {scene, allocate<uchar4>(PIXELS), allocate<float4>(PIXELS), palette, patch_palette};
    parameters.patch_offset = PALETTE_LENGTH - 1;
    parameters.patch_coats = MAX_TRACE_DEPTH;
    parameters.patch_cosine = 1.0f;
    switch (fault) {
        case Fault::misaligned:
            parameters.patch_palette = reinterpret_cast<float*>(reinterpret_cast<char*>(patch_palette) + 2);
            parameters.patch_offset = 0;
            break;
        case Fault::past_the_end: parameters.patch_offset = PALETTE_LENGTH; break;
        case Fault::neighbour: parameters.patch_offset = palette - patch_palette + 3; break;
        case Fault::use_after_free: CHECK(cudaFree(patch_palette)); break;
        case Fault::clamped_nan: parameters.radiance = nullptr; [[fallthrough]];
        case Fault::payload_nan: parameters.patch_cosine = 1.001f; break;
        case Fault::nan_ray: parameters.patch_sine = 1.5f; break;
        case Fault::recursion: parameters.patch_coats = MAX_TRACE_DEPTH + 2; break;
        case Fault::assertion: parameters.patch_coats = 0; break;
        case Fault::none:
        case Fault::freed_vertices: break;
    }
    return parameters;
}

int main(int count, char** arguments) {
    std::map<std::string, std::string> options = {
        {"--fault", "none"}, {"--programs", "programs.ptx"}, {"--frames", "1"}, {"--validation", "off"}};
    for (int index = 1; index + 1 < count; index += 2) {
        options[arguments[index]] = arguments[index + 1];
    }
    if (count % 2 == 0 || options.size() != 4 || !FAULTS.count(options["--fault"])) {
        std::fprintf(stderr, "usage: example [--fault NAME] [--programs FILE] [--frames N] [--validation on]\nfaults:");
        for (const auto& [name, fault] : FAULTS) {
            std::fprintf(stderr, " %s", name.c_str());
        }
        std::fprintf(stderr, "\n");
        return 2;
    }
    const Fault fault = FAULTS.at(options["--fault"]);

    OptixDeviceContext context = create_context(options["--validation"] == "on");
    const Pipeline pipeline = create_pipeline(context, options["--programs"].c_str(), "__raygen__floor", "__miss__sky",
                                              "__closesthit__tiles", MAX_TRACE_DEPTH);
    const Parameters parameters = make_parameters(build_floor(context, fault), fault);
    const Parameters* on_device = upload<Parameters>({parameters});
    for (int frame = 0; frame < std::stoi(options["--frames"]); ++frame) {
        CHECK(optixLaunch(pipeline.handle, nullptr, address(on_device), sizeof parameters, &pipeline.table, IMAGE_SIDE,
                          IMAGE_SIDE, 1));
        CHECK(cudaDeviceSynchronize());
    }

    std::vector<uchar4> picture(PIXELS);
    CHECK(cudaMemcpy(picture.data(), parameters.display, PIXELS * sizeof(uchar4), cudaMemcpyDeviceToHost));
    unsigned long long sum = 0;
    for (const uchar4& pixel : picture) {
        sum += pixel.x + pixel.y + pixel.z;
    }
    std::printf("mean brightness %.2f\n", sum / (3.0 * PIXELS));
    CHECK(optixDeviceContextDestroy(context));
}
