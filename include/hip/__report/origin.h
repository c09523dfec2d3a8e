// An origin says where a report comes from: a fiber of a thread, or a lane of an ordinary kernel.
#pragma once

#include <hip/__base/text.h>
#include <hip/__report/thread_frame.h>

namespace hipthreads::detail {

/// A worker's state begins with these members.
struct thread_identity {
    lane_id id;  ///< It is the id of fiber 0, and repeats that of `top` to save a load.
    thread_frame* top;
    u32 index;  ///< It is the worker's index.
    bool is_traced;
};

/// Returns false in an ordinary kernel.
__device__ inline bool is_in_thread() { return platform::is_worker(); }

/// The caller must know that it runs on a worker.
__device__ inline thread_identity& running_thread() {
    return *reinterpret_cast<thread_identity*>(platform::own_worker_block().state);
}

/// The caller must be a lane of an ordinary kernel.
__device__ inline u32 thread_in_block() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

/// `name` may be null or empty.
__host__ __device__ inline void write_thread(text_writer& text, lane_id id, const thread_name* name) {
    text << "thread " << id;
    if (name != nullptr && name->text[0] != '\0') text << " \"" << name->text << "\"";
}

struct report_origin {
    static constexpr std::size_t longest_text = 128;

    /// Fills in the origin of the calling lane.
    __device__ HIPTHREADS_OUTLINED void fill() {
        thread = is_in_thread() ? running_thread().id : 0;
        // A thread has no block of its own.
        block[0] = thread != 0 ? 0 : blockIdx.x;
        block[1] = thread != 0 ? 0 : blockIdx.y;
        block[2] = thread != 0 ? 0 : blockIdx.z;
        lane = thread != 0 ? threadIdx.x : thread_in_block();
        const thread_name* const own =
            thread != 0 && running_thread().top != nullptr ? running_thread().top->name() : nullptr;
        copy_text(name.text, own != nullptr ? own->text : "");
    }

    __host__ __device__ HIPTHREADS_OUTLINED void write(text_writer& text) const {
        if (thread != 0) {
            write_thread(text, thread, &name);
            text << ", fiber ";
        } else {
            text << "block (" << u64{block[0]} << ", " << u64{block[1]} << ", " << u64{block[2]}
                 << "), lane ";
        }
        text << u64{lane};
    }

    u32 block[3];
    u32 lane;
    lane_id thread;  ///< 0 in an ordinary kernel.
    thread_name name;
};

}  // namespace hipthreads::detail
