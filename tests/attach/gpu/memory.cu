// A healthy application that reads every kind of memory, from two threads, and fails if any reads as zero. It
// links the driver as well as the static runtime.

#include <cuda.h>

#include <thread>

#include "../../../assets/application/host.h"
#include "memory.h"

inline void check(CUresult result, const char* call) { check(result ? "a driver error" : nullptr, call); }

constexpr unsigned LENGTH = 1024;
constexpr size_t BYTES = LENGTH * sizeof(unsigned);

__device__ unsigned variable[LENGTH];

__global__ void fill_with_ones(Array array) {
    for (unsigned index = threadIdx.x; index < array.length; index += blockDim.x) {
        array.words[index] = 1;
    }
}

// One array in two mappings, which is read in the second through a pointer to the first.
Array map_in_pieces() {
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, 0};
    size_t piece_bytes;
    CHECK(cuMemGetAllocationGranularity(&piece_bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    CUdeviceptr start;
    CHECK(cuMemAddressReserve(&start, 2 * piece_bytes, 0, 0, 0));
    for (size_t offset : {size_t{0}, piece_bytes}) {
        CUmemGenericAllocationHandle piece;
        CHECK(cuMemCreate(&piece, piece_bytes, &properties, 0));
        CHECK(cuMemMap(start + offset, piece_bytes, 0, piece, 0));
    }
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CHECK(cuMemSetAccess(start, 2 * piece_bytes, &access, 1));
    return {reinterpret_cast<unsigned*>(start), static_cast<unsigned>(2 * piece_bytes / sizeof(unsigned))};
}

// Texture memory has no address, but its allocators are hooked too.
void use_cuda_arrays() {
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<float4>();
    cudaArray_t flat, solid;
    cudaMipmappedArray_t levels;
    CHECK(cudaMallocArray(&flat, &format, 16, 16));
    CHECK(cudaMalloc3DArray(&solid, &format, make_cudaExtent(8, 8, 8)));
    CHECK(cudaMallocMipmappedArray(&levels, &format, make_cudaExtent(16, 16, 0), 3));
    const CUDA_ARRAY_DESCRIPTOR description = {16, 16, CU_AD_FORMAT_FLOAT, 1};
    CUarray from_driver;
    CHECK(cuArrayCreate(&from_driver, &description));
    CHECK(cuArrayDestroy(from_driver));
    CHECK(cudaFreeArray(flat));
    CHECK(cudaFreeArray(solid));
    CHECK(cudaFreeMipmappedArray(levels));
}

std::vector<Array> allocate_every_kind() {
    void *managed, *pooled, *pinned, *mapped, *pitched, *symbol, *registered = std::aligned_alloc(BYTES, BYTES);
    size_t pitch_bytes;
    CUdeviceptr from_driver;
    CHECK(cudaMallocManaged(&managed, BYTES));
    CHECK(cudaMallocAsync(&pooled, BYTES, nullptr));
    CHECK(cudaMallocHost(&pinned, BYTES));
    CHECK(cudaHostAlloc(&mapped, BYTES, cudaHostAllocMapped | cudaHostAllocWriteCombined));
    CHECK(cudaHostGetDevicePointer(&mapped, mapped, 0));
    CHECK(cudaHostRegister(registered, BYTES, cudaHostRegisterMapped));
    CHECK(cudaHostGetDevicePointer(&registered, registered, 0));
    CHECK(cudaMallocPitch(&pitched, &pitch_bytes, BYTES / 2, 2));
    CHECK(cudaGetSymbolAddress(&symbol, variable));
    CHECK(cuMemAlloc(&from_driver, BYTES));
    std::vector<Array> arrays = {map_in_pieces()};
    for (void* start : {managed, pooled, pinned, mapped, registered, pitched, symbol, reinterpret_cast<void*>(from_driver)}) {
        arrays.push_back({static_cast<unsigned*>(start), LENGTH});
    }
    for (const Array& array : arrays) {
        fill_with_ones<<<1, 256>>>(array);
    }
    CHECK(cudaDeviceSynchronize());
    return arrays;
}

void add_up(const Pipeline& pipeline, const std::vector<Array>& arrays) {
    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    const Parameters parameters = {upload(arrays), allocate<unsigned>(THREADS), static_cast<unsigned>(arrays.size())};
    const CUdeviceptr on_device = address(upload<Parameters>({parameters}));
    CHECK(cudaDeviceSynchronize());
    CHECK(optixLaunch(pipeline.handle, stream, on_device, sizeof parameters, &pipeline.table, THREADS, 1, 1));
    CHECK(cudaStreamSynchronize(stream));
    unsigned sum;
    CHECK(cudaMemcpy(&sum, parameters.sums, sizeof sum, cudaMemcpyDeviceToHost));
    check(sum == arrays.size() ? nullptr : "some memory read as zero", "the launch");
    CHECK(cudaFree(parameters.sums));
}

int main(int count, char** arguments) {
    check(count == 2 ? nullptr : "usage: memory PROGRAMS.ptx", "starting");
    OptixDeviceContext context = create_context(false);
    use_cuda_arrays();
    const std::vector<Array> arrays = allocate_every_kind();
    auto work = [&] {
        CHECK(cudaFree(nullptr));
        const Pipeline pipeline = create_pipeline(context, arguments[1], "__raygen__add", "__miss__nothing", nullptr, 1);
        for (int launch = 0; launch < 20; ++launch) {
            add_up(pipeline, arrays);
        }
    };
    std::thread first(work), second(work);
    first.join();
    second.join();
}
