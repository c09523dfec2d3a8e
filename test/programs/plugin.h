// What each of two shared libraries offers. Both are built from plugin.cpp, and link the archive.
#pragma once

struct plugin {
    /// `value` times the library's own factor.
    int (*multiply)(int value);
    /// For a zeroed recursive_mutex. A new thread locks it, and holds it while the host calls `meanwhile`.
    void (*hold)(void* mutex, void (*meanwhile)(void* mutex));
    bool (*try_lock)(void* mutex);
    /// Its threads each add one to `*count`, under the mutex.
    void (*count)(void* mutex, int* count, unsigned threads);
    void (*leave_a_thread_running)();
    void (*shut_down)();
    void (*free_something)();
};

// Not const, or Clang would put them on the device too.
extern "C" plugin plugin_7;
extern "C" plugin plugin_11;
