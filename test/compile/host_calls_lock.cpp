#include <hip/mutex>

void lock_on_host(hip::mutex& mutex) { mutex.lock(); }
