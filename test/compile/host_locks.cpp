// Each of the six calls must get the error that says the cure.
#include <hip/mutex>
#include <hip/shared_mutex>

void lock_on_host(hip::mutex& mutex, hip::shared_mutex& shared) {
    const hip::lock_guard guard(mutex);
    const hip::unique_lock lock(mutex);
    const hip::shared_lock reading(shared);
    const hip::scoped_lock both(mutex, shared);
    hip::with_lock(mutex, [] {});
    hip::atomically(mutex, shared, [] {});
}
