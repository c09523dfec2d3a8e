// This program has threads of its own, is linked with one library that has, and opens another.
#include <dlfcn.h>

#include <hip/coordination>
#include <hip/future>
#include <hip/mutex>

#include <filesystem>

#include "plugin.h"
#include "scenario.h"

/// The libraries have one of this name too.
struct scale {
    __device__ int operator()(int value) const { return 3 * value; }
};

namespace {

std::filesystem::path path_of_plugin() {
    return std::filesystem::read_symlink("/proc/self/exe").replace_filename(OPENED_PLUGIN);
}

class opened_plugin {
public:
    explicit opened_plugin(int scope = RTLD_LOCAL)
        : handle_(dlopen(path_of_plugin().c_str(), RTLD_NOW | scope)) {
        if (handle_ == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
    }
    opened_plugin(const opened_plugin&) = delete;
    opened_plugin& operator=(const opened_plugin&) = delete;
    ~opened_plugin() { dlclose(handle_); }

    const plugin* operator->() const { return static_cast<const plugin*>(dlsym(handle_, "plugin_11")); }

private:
    void* handle_;
};

void print_products(const opened_plugin& opened) {
    std::printf("%d %d %d\n", hip::async(scale(), 7).get(), plugin_7.multiply(7), opened->multiply(7));
}

}  // namespace

SCENARIO(libraries_opened_and_closed) {
    {
        const opened_plugin unused;
    }
    for (const int scope : {RTLD_LOCAL, RTLD_GLOBAL}) {
        const opened_plugin opened(scope);
        print_products(opened);
        opened->shut_down();
    }
    opened_plugin()->leave_a_thread_running();
    std::this_thread::sleep_for(20ms);
    print_products(opened_plugin());
}

SCENARIO(locks_between_libraries) {
    static const opened_plugin opened;
    const on_device<hip::recursive_mutex> mutex;
    on_device<int> total;
    // On NVIDIA a runtime cannot start beside another's thread. Their next threads then have the same number.
    plugin_7.multiply(1);
    opened->multiply(1);
    plugin_7.hold(mutex.get(),
                  [](void* held) { std::puts(opened->try_lock(held) ? "entered" : "excluded"); });
    std::thread beside([&] { plugin_7.count(mutex.get(), total.get(), 20); });
    opened->count(mutex.get(), total.get(), 20);
    beside.join();
    std::printf("counted %d\n", *total);
}

SCENARIO(exit_beside_a_library_opened_later) {
    hip::wthread([] __device__ {
        for (;;) hip::this_thread::yield();
    }).detach();
    dlopen(path_of_plugin().c_str(), RTLD_NOW);
}

SCENARIO(reset_behind_a_library) {
    for (int round = 0; round < 2; ++round) {
        std::printf("%d\n", plugin_7.multiply(6));
        HIPTHREADS_CHECK(hipDeviceSynchronize());
        HIPTHREADS_CHECK(hipDeviceReset());
    }
}

/// Storage and the pool must grow while the library's call waits for the program's threads.
void crowd_beside(void (*call)()) {
    const int count = is_large_gpu() ? 1'000'000 : 200;
    const on_device<hip::latch> everyone{hip::latch(count)};
    hip::wthread crowd([all = everyone.get(), count] __device__ {
        hip::this_thread::sleep_for(200ms);
        for (int index = 0; index < count; ++index) hip::wthread([all] { all->arrive_and_wait(); }).detach();
        all->wait();
    });
    call();
    crowd.join();
    hip::shutdown();
}

SCENARIO(crowds_beside_calls_of_a_library) {
    crowd_beside([] { plugin_7.multiply(1); });
    crowd_beside(plugin_7.free_something);
    crowd_beside(plugin_7.shut_down);
}
