// Usage: message_passing WRITER RELEASE READER ACQUIRE
//
// Passes plain data behind a flag, for ThreadSanitizer to judge. Each of the two runs on `0` or `1`, which
// are devices, or on the `host`. There it uses a release or an acquire. Or both run in a `lane` of one block.
// On a device its order is one of these:
//
// none           a relaxed access at system scope
// fence:SCOPE    the same, with a fence between it and the data
// misplaced      the same, with a fence of the system's scope on the wrong side of the data
// order:SCOPE    a release or an acquire
// narrow         a relaxed access at a block's scope, and a fence of the system's
#include <hip/guards>

#include <string_view>

#include "../support/launch.h"

namespace {

struct message {
    unsigned data;
    alignas(8) unsigned flag;
    // With one word for both meetings, a reader that is slow to leave the first would acquire from the
    // second.
    alignas(8) unsigned started;
    alignas(8) unsigned finished;
};

struct side {
    std::string_view place;
    std::string_view order;

    bool has(std::string_view word) const { return order.find(word) != std::string_view::npos; }
    int order_or(int given) const { return has("order") || place == "host" ? given : __ATOMIC_RELAXED; }
    int scope() const {
        if (has("narrow") || has("order:block")) return __HIP_MEMORY_SCOPE_WORKGROUP;
        return has("order:device") ? __HIP_MEMORY_SCOPE_AGENT : __HIP_MEMORY_SCOPE_SYSTEM;
    }
    void fence() const {
        if (has("fence:block")) __threadfence_block();
        if (has("fence:device")) __threadfence();
        if (has("fence:system") || has("narrow")) __threadfence_system();
    }
};

/// Keeps the two running together, so that neither starts after the other's end.
void meet(unsigned& arrivals) {
    atomicAdd_system(&arrivals, 1);
    while (atomicAdd_system(&arrivals, 0) < 2) {
    }
}

void write(message& shared, side own) {
    meet(shared.started);
    if (own.has("misplaced")) __threadfence_system();
    shared.data = 42;
    own.fence();
    __hip_atomic_store(&shared.flag, 1, own.order_or(__ATOMIC_RELEASE), own.scope());
    meet(shared.finished);
}

void read(message& shared, side own) {
    meet(shared.started);
    while (__hip_atomic_load(&shared.flag, own.order_or(__ATOMIC_ACQUIRE), own.scope()) == 0) {
    }
    own.fence();
    const unsigned data = *static_cast<volatile unsigned*>(&shared.data);
    if (own.has("misplaced")) __threadfence_system();
    meet(shared.finished);
    std::printf("read %u\n", data);
}

void start(void (*act)(message&, side), message* shared, side own) {
    if (own.place == "host") return act(*shared, own);
    hipStream_t stream = nullptr;
    HIPTHREADS_CHECK(hipSetDevice(own.place == "1" ? 1 : 0));
    HIPTHREADS_CHECK(hipStreamCreate(&stream));
    test::launch(1, 1, [=] { act(*shared, own); }, stream);
}

}  // namespace

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): it fails the test
    if (count != 5) return 2;
    const side writer{arguments[1], arguments[2]};
    const side reader{arguments[3], arguments[4]};
    const hip::pinned_buffer<message> memory(1);
    message* const shared = &(*memory.data() = {});
    if (writer.place == "lane") {
        test::launch(1, 2, [=] { threadIdx.x == 0 ? write(*shared, writer) : read(*shared, reader); });
    } else {
        // The host's side blocks, so it goes last.
        if (writer.place != "host") start(write, shared, writer);
        start(read, shared, reader);
        if (writer.place == "host") start(write, shared, writer);
    }
    for (const int device : {0, 1}) {
        HIPTHREADS_CHECK(hipSetDevice(device));
        HIPTHREADS_CHECK(hipDeviceSynchronize());
    }
}
