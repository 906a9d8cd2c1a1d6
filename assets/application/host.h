// The least OptiX that makes a pipeline of one module, for the headers of every version from 7.0.
#pragma once

#include <cuda_runtime.h>
#include <optix.h>
#include <optix_function_table_definition.h>
#include <optix_stubs.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#if OPTIX_VERSION < 70700
#define optixModuleCreate optixModuleCreateFromPTX
#endif

#define CHECK(call) check((call), #call)

inline void check(const char* error, const char* call) {
    if (error) {
        std::fprintf(stderr, "%s failed: %s\n", call, error);
        std::exit(3);
    }
}
inline void check(cudaError_t result, const char* call) { check(result ? cudaGetErrorString(result) : nullptr, call); }
inline void check(OptixResult result, const char* call) { check(result ? optixGetErrorName(result) : nullptr, call); }

inline CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

template <typename T>
T* allocate(size_t count) {
    T* items;
    CHECK(cudaMalloc(&items, count * sizeof(T)));
    return items;
}

template <typename T>
T* upload(const std::vector<T>& items) {
    T* copy = allocate<T>(items.size());
    CHECK(cudaMemcpy(copy, items.data(), items.size() * sizeof(T), cudaMemcpyHostToDevice));
    return copy;
}

inline OptixDeviceContext create_context(bool validate) {
    CHECK(cudaFree(nullptr));
    check(optixInit() ? "the driver lacks this version of OptiX" : nullptr, "optixInit()");
    OptixDeviceContextOptions options = {};
    options.logCallbackLevel = 2;
    options.logCallbackFunction = [](unsigned, const char* tag, const char* message, void*) {
        std::fprintf(stderr, "[%s] %s\n", tag, message);
    };
#if OPTIX_VERSION >= 70200
    options.validationMode = validate ? OPTIX_DEVICE_CONTEXT_VALIDATION_MODE_ALL : OPTIX_DEVICE_CONTEXT_VALIDATION_MODE_OFF;
#endif
    OptixDeviceContext context;
    CHECK(optixDeviceContextCreate(nullptr, &options, &context));
    return context;
}

struct Pipeline {
    OptixPipeline handle;
    OptixShaderBindingTable table;
};

// `closest_hit` may be null. The launch parameters are the variable `parameters`.
inline Pipeline create_pipeline(OptixDeviceContext context, const char* path, const char* raygen, const char* miss,
                                const char* closest_hit, unsigned max_trace_depth) {
    std::ifstream file(path, std::ios::binary);
    check(file ? nullptr : "it cannot be read", path);
    const std::string input(std::istreambuf_iterator<char>(file), {});

    OptixModuleCompileOptions module_options = {};
    const bool is_debug = input.find(", debug\n") != std::string::npos;
    module_options.optLevel = is_debug ? OPTIX_COMPILE_OPTIMIZATION_LEVEL_0 : OPTIX_COMPILE_OPTIMIZATION_DEFAULT;
    if (is_debug) {
        module_options.debugLevel = OPTIX_COMPILE_DEBUG_LEVEL_FULL;
    }
    OptixPipelineCompileOptions options = {};
    options.traversableGraphFlags = OPTIX_TRAVERSABLE_GRAPH_FLAG_ALLOW_SINGLE_GAS;
    options.numPayloadValues = 2;
    options.numAttributeValues = 2;
    options.pipelineLaunchParamsVariableName = "parameters";
    OptixModule module;
    CHECK(optixModuleCreate(context, &module_options, &options, input.data(), input.size(), nullptr, nullptr, &module));

    OptixProgramGroupDesc descriptions[3] = {};
    descriptions[0].kind = OPTIX_PROGRAM_GROUP_KIND_RAYGEN;
    descriptions[0].raygen = {module, raygen};
    descriptions[1].kind = OPTIX_PROGRAM_GROUP_KIND_MISS;
    descriptions[1].miss = {module, miss};
    descriptions[2].kind = OPTIX_PROGRAM_GROUP_KIND_HITGROUP;
    descriptions[2].hitgroup = {closest_hit ? module : nullptr, closest_hit};
    OptixProgramGroupOptions group_options = {};
    OptixProgramGroup groups[3];
    CHECK(optixProgramGroupCreate(context, descriptions, 3, &group_options, nullptr, nullptr, groups));

    Pipeline pipeline = {};
    OptixPipelineLinkOptions link_options = {};
    link_options.maxTraceDepth = max_trace_depth;
    CHECK(optixPipelineCreate(context, &options, &link_options, groups, 3, nullptr, nullptr, &pipeline.handle));

    auto record = [](OptixProgramGroup group) {
        std::vector<char> header(OPTIX_SBT_RECORD_HEADER_SIZE);
        CHECK(optixSbtRecordPackHeader(group, header.data()));
        return address(upload(header));
    };
    OptixShaderBindingTable& table = pipeline.table;
    table.raygenRecord = record(groups[0]);
    table.missRecordBase = record(groups[1]);
    table.hitgroupRecordBase = record(groups[2]);
    table.missRecordStrideInBytes = table.hitgroupRecordStrideInBytes = OPTIX_SBT_RECORD_HEADER_SIZE;
    table.missRecordCount = table.hitgroupRecordCount = 1;
    return pipeline;
}
