// Lets one OS thread wake another with a single system call, where a condition variable can take three.
#pragma once

#include <semaphore.h>

namespace hipthreads::cpu {

/// The thread that has acquired it may destroy it, also before `release` has returned.
class os_semaphore {
public:
    os_semaphore() { sem_init(&semaphore_, 0, 0); }
    os_semaphore(const os_semaphore&) = delete;
    os_semaphore& operator=(const os_semaphore&) = delete;
    ~os_semaphore() { sem_destroy(&semaphore_); }

    void release() { sem_post(&semaphore_); }

    void acquire() {
        // A signal may interrupt the wait.
        while (sem_wait(&semaphore_) != 0) {
        }
    }

private:
    sem_t semaphore_{};
};

}  // namespace hipthreads::cpu
