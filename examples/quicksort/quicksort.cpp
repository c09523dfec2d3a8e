#include <iostream>
#include <random>

#include "sort.h"

int main() try {
    std::mt19937 random(1);
    std::vector<unsigned> keys(10'000);
    // Half of them are among a few values.
    for (unsigned& key : keys) key = static_cast<unsigned>(random() % 2 == 0 ? random() : random() % 20);
    const std::size_t bytes = keys.size() * sizeof keys[0];

    const hip::device_buffer<unsigned> on_device(keys.size());
    HIPTHREADS_CHECK(hipMemcpy(on_device.data(), keys.data(), bytes, hipMemcpyHostToDevice));
    quicksort({on_device.data(), on_device.data() + keys.size()}, 2000);
    std::vector<unsigned> sorted(keys.size());
    HIPTHREADS_CHECK(hipMemcpy(sorted.data(), on_device.data(), bytes, hipMemcpyDeviceToHost));

    quicksort_on_cores({keys.data(), keys.data() + keys.size()});
    if (sorted != keys) throw std::logic_error("the host sorts otherwise");
    std::cout << "sorted " << keys.size() << " keys\n";
} catch (const std::exception& error) {
    std::cerr << "quicksort: " << error.what() << '\n';
    return 1;
}
