// Every lane of an ordinary kernel adds to a hash table through atomically. It needs the headers alone.
#include <hip/guards>
#include <hip/mutex>

#include <iostream>
#include <map>
#include <vector>

constexpr unsigned bucket_count = 61;
constexpr unsigned key_count = 400;

struct bucket {
    struct entry {
        unsigned key;
        unsigned count;
    };

    hip::mutex mutex;
    unsigned size;
    entry entries[key_count / bucket_count + 1];
};

__host__ __device__ unsigned key_of(unsigned lane) { return lane * lane % key_count; }

__global__ void count_keys(bucket* table) {
    const unsigned key = key_of(blockIdx.x * blockDim.x + threadIdx.x);
    bucket& home = table[key % bucket_count];
    // Lanes that want different buckets run at the same time, and the others in turn.
    hip::atomically(home.mutex, [&] {
        unsigned index = 0;
        while (index < home.size && home.entries[index].key != key) ++index;
        if (index == home.size) home.entries[home.size++].key = key;
        ++home.entries[index].count;
    });
}

int main() try {
    constexpr unsigned blocks = 16;
    constexpr unsigned lanes = 128;
    constexpr std::size_t bytes = bucket_count * sizeof(bucket);
    const hip::device_buffer<bucket> table(bucket_count);
    HIPTHREADS_CHECK(
        hipMemset(static_cast<void*>(table.data()), 0, bytes));  // A mutex of zero bytes is ready.
    hipLaunchKernelGGL(count_keys, dim3(blocks), dim3(lanes), 0, nullptr, table.data());
    HIPTHREADS_CHECK(hipGetLastError());

    std::vector<bucket> filled(bucket_count);
    HIPTHREADS_CHECK(
        hipMemcpy(static_cast<void*>(filled.data()), table.data(), bytes, hipMemcpyDeviceToHost));
    std::map<unsigned, unsigned> found;
    for (const bucket& each : filled) {
        for (unsigned index = 0; index < each.size; ++index)
            found[each.entries[index].key] = each.entries[index].count;
    }
    std::map<unsigned, unsigned> expected;
    for (unsigned lane = 0; lane < blocks * lanes; ++lane) ++expected[key_of(lane)];
    std::cout << blocks * lanes << " lanes added " << found.size() << " keys\n";
    return found == expected ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "hash_table: " << error.what() << '\n';
    return 1;
}
