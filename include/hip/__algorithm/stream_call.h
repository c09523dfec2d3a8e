// The host's side of an algorithm that is one kernel.
#pragma once

#include <hip/__algorithm/carver.h>
#include <hip/__algorithm/growth.h>
#include <hip/__algorithm/kernel_arguments.h>
#include <hip/__algorithm/place.h>
#include <hip/__host/stack_limit.h>

#include <atomic>

namespace hipthreads::detail {

/// Returns whether the current device has threads or a spawner. The function is null in a program or library
/// that makes none.
[[gnu::weak, gnu::visibility("hidden")]] bool has_threads() noexcept;

inline void require_place_for_result(const void* result, const char* name) {
    if (result == nullptr)
        throw std::invalid_argument("hipThreads: " + std::string(name) +
                                    " was given a null pointer for its result");
}

/// The host keeps here what it has learnt of one kernel.
struct kernel_facts {
    static constexpr int unknown = -1;

    std::atomic<int> shared_size{unknown};
    std::atomic<int> has_dynamic_stack{unknown};
};

/// One call's use of a stream. What it allocates is freed in the order of that stream.
class HIPTHREADS_PER_MODULE stream_call {
public:
    /// With no `place`, the call follows the default stream's work, and `finish` waits for it. `name` is that
    /// of the user's call, and must be a string literal.
    stream_call(const stream_place* place, const char* name, source_location where)
        : place_(place != nullptr ? *place : on(default_.emplace().get())), name_(name), where_(where) {}
    template <unsigned Lanes>
    stream_call(const block_place<Lanes>& place, const char* name, source_location where)
        : stream_call(&place.place_, name, where) {
        block_ = dim3(Lanes);
        dynamic_shared_size_ = place.dynamic_shared_bytes_;
    }
    stream_call(const stream_call&) = delete;
    stream_call& operator=(const stream_call&) = delete;

    ~stream_call() {
        if (allocated_ != nullptr)
            check_release(platform::free_to_pool(allocated_, place_.stream_), "hipFreeAsync");
    }

    bool waits() const { return default_.has_value(); }
    hipStream_t stream() const { return place_.stream_; }
    u32 wave_size() const { return wave_size_; }

    /// The size of the caller's workspace, or else `wanted`.
    std::size_t room(std::size_t wanted) const { return place_.has_workspace_ ? place_.bytes_ : wanted; }

    template <class Constant> u32 device_constant() const {
        u32 value = 0;
        check_step(platform::device_constant<Constant>::get(&value), no_code_advice);
        return value;
    }

    // One of the next two must come before the members below. `Kernel` has the static members `facts` and
    // `get()`.

    /// For blocks of whole waves, and returns how many each has. A function's `__shared__` variables belong
    /// to its wave, as they do in a thread; the kernel has `own_size` bytes of its own.
    template <class Kernel> u32 use_waves(bool may_be_several, std::size_t own_size = 0) {
        const std::size_t size = shared_size_of<Kernel>();
        block_ = dim3(wave_size_, may_be_several && size <= own_size ? largest_block / wave_size_ : 1);
        dynamic_shared_size_ = platform::shared_size_to_mark_loop(size);
        return block_.y;
    }

    /// Prepares for the blocks of a `block_place`. Throws if the device cannot run one.
    template <class Kernel> void use_blocks() {
        const u32 most_lanes = attribute(hipDeviceAttributeMaxThreadsPerBlock);
        if (block_.x > most_lanes)
            refuse("blocks of " + std::to_string(block_.x) + " lanes, but the device allows " +
                   std::to_string(most_lanes));
        if (dynamic_shared_size_ == 0) return;
        // The dynamic memory starts at a multiple of 16.
        const u32 limit = attribute(platform::most_shared_memory);
        const u32 most = (limit - smaller(limit, static_cast<u32>(shared_size_of<Kernel>()))) / 16 * 16;
        if (dynamic_shared_size_ > most) {
            refuse(std::to_string(dynamic_shared_size_) +
                   " bytes of dynamic shared memory, but the device allows " + std::to_string(most) +
                   " beside the kernel's __shared__ variables");
        }
        // An odd size could pass for the mark of a loop.
        dynamic_shared_size_ += dynamic_shared_size_ % 2;
        check_step(platform::allow_dynamic_shared(platform::launchable(Kernel::get()), most));
    }

    /// Returns how many blocks to launch, if they are to run at once. While there are threads, half of the
    /// device is left to their scheduler. The kernel must not assume that they all do run at once.
    template <class Kernel> u32 resident_blocks() const {
        int fit = 0;
        check_step(::hipOccupancyMaxActiveBlocksPerMultiprocessor(
                       &fit, Kernel::get(), static_cast<int>(block_.x * block_.y), dynamic_shared_size_),
                   no_code_advice);
        const u32 all = static_cast<u32>(fit) * attribute(hipDeviceAttributeMultiprocessorCount);
        return larger(leaves_room_ ? all / 2 : all, 1U);
    }

    /// The same, if each needs `budget` bytes of the workspace.
    template <class Kernel> u32 count_waves(std::size_t wanted, std::size_t budget) const {
        const std::size_t affordable = smaller(room(wanted), worklist_budget::largest_for_all_waves) / budget;
        return smaller(resident_blocks<Kernel>(), static_cast<u32>(larger<std::size_t>(affordable, 1)));
    }

    /// A loop with no state gets as many blocks as are `wanted`, which the GPU then evens out, unless threads
    /// need room.
    template <class Kernel> u32 grid_size(u64 wanted) const {
        // AMD counts a grid's lanes in 32 bits.
        const auto blocks = static_cast<u32>(smaller<u64>(wanted, bit(30) / (block_.x * block_.y)));
        return blocks > 1 && leaves_room_ ? smaller(blocks, resident_blocks<Kernel>()) : blocks;
    }

    /// `lay_out(carver)` takes the parts, and is called twice: first to measure them.
    template <class LayOut> void set_up_workspace(LayOut lay_out) {
        carver measured(nullptr);
        lay_out(measured);
        carver parts = acquire(measured.end(), measured.end());
        lay_out(parts);
        zero(parts);
    }

    /// As above, and the rest of `wanted` bytes, or of the caller's, is for `sharing`.
    template <class LayOut>
    void set_up_workspace(std::size_t wanted, kernel_sharing& sharing, u32 waves, u32 chunk_size,
                          LayOut lay_out) {
        const auto lay_out_all = [&](carver& parts) {
            sharing.shared = parts.take_zeroed<kernel_sharing::state>();
            sharing.seats = parts.take_zeroed<kernel_sharing::seat>(waves);
            sharing.chunks.shared = parts.take_zeroed<chunk_pool::state>();
            sharing.chunks.lists = parts.take_zeroed<chunk_pool::free_list>(waves);
            lay_out(parts);
        };
        carver measured(nullptr);
        lay_out_all(measured);
        const std::size_t least = measured.end() + 2 * std::size_t{chunk_size};
        carver parts = acquire(least, larger(least, wanted));
        lay_out_all(parts);
        zero(parts);
        char* const chunks = parts.take<char>(0, chunk_size);
        sharing.chunks.first = {chunks, (end_ - parts.end()) / chunk_size};
        sharing.chunks.chunk_size = chunk_size;
        sharing.chunks.host = waits() ? growth_.emplace(wanted, chunk_size).line() : nullptr;
    }

    /// Uploads a function that does not fit among a kernel's arguments. It goes by launches, which a graph
    /// keeps.
    template <class Fn> void upload(const carried<Fn>& argument, const Fn& fn) const {
        for (std::size_t done = 0; argument.is_large && done < sizeof fn; done += sizeof(piece::bytes)) {
            piece next{reinterpret_cast<char*>(argument.in_workspace) + done,
                       static_cast<u32>(smaller(sizeof fn - done, sizeof(piece::bytes))),
                       {}};
            std::memcpy(next.bytes, static_cast<const char*>(detail::address_of(fn)) + done, next.size);
            launch_plainly(put_piece<>, dim3(1), dim3(largest_block), 0, next);
        }
    }

    /// The kernel's first parameter is for `answers_probe`. It must cope with any smaller number of blocks.
    template <class Kernel, class... Arguments> void launch(u32 blocks, const Arguments&... arguments) {
        const auto launch_with = [&](u32* probe, u32 count) {
            launch_plainly(Kernel::get(), dim3(count), block_, dynamic_shared_size_, probe, arguments...);
        };
        if (!platform::overruns_stack_in_silence || !waits()) return launch_with(nullptr, blocks);
        std::atomic<int>& is_dynamic = Kernel::facts.has_dynamic_stack;
        if (is_dynamic.load(std::memory_order_relaxed) == kernel_facts::unknown) {
            const borrowed_line line;
            launch_with(&line.on_device()->has_dynamic_stack, 1);
            check_step(hipStreamSynchronize(place_.stream_));
            is_dynamic.store(static_cast<int>(line.on_host().has_dynamic_stack), std::memory_order_relaxed);
        }
        if (is_dynamic.load(std::memory_order_relaxed) == 0) return launch_with(nullptr, blocks);
        // No more stacks than a full pool of workers has.
        constexpr u32 lanes_for_each_unit = 512;
        const u32 most =
            attribute(hipDeviceAttributeMultiprocessorCount) * lanes_for_each_unit / (block_.x * block_.y);
        stack_.emplace().raise_for([&] { launch_with(nullptr, smaller(blocks, most)); });
    }

    /// Waits, if the call has no place.
    void finish() {
        if (!waits()) return;
        if (growth_) growth_->serve(place_.stream_);
        check_step(hipStreamSynchronize(place_.stream_), fault_advice);
    }

    /// As above, for a call with a result in its workspace.
    template <class Result> Result finish(const Result* on_device) {
        if (growth_) growth_->serve(place_.stream_);
        item_bytes<Result> result;
        const hipError_t code =
            hipMemcpyAsync(result.bytes, on_device, sizeof result, hipMemcpyDeviceToHost, place_.stream_);
        const hipError_t waited = hipStreamSynchronize(place_.stream_);
        check_step(waited != hipSuccess ? waited : code, fault_advice);
        return result.get();
    }

private:
    static constexpr const char* fault_advice =
        "if the device has printed a report, that is the cause; if not, and the function recurses, it may "
        "have overrun a kernel's stack, so raise hipLimitStackSize";

    template <class Kernel> std::size_t shared_size_of() const {
        std::atomic<int>& known = Kernel::facts.shared_size;
        if (known.load(std::memory_order_relaxed) == kernel_facts::unknown) {
            std::size_t size = 0;
            check_step(platform::get_shared_size(&size, Kernel::get()), no_code_advice);
            known.store(static_cast<int>(size), std::memory_order_relaxed);
        }
        return static_cast<std::size_t>(known.load(std::memory_order_relaxed));
    }

    [[noreturn]] void refuse(const std::string& given) const {
        throw std::length_error("hipThreads: " + std::string(name_) + " was given " + given);
    }

    /// A stream that is being captured cannot be asked, and is taken to be the current device's.
    static int device_for(hipStream_t stream) {
        const int current = current_device();
        int devices = 0;
        HIPTHREADS_CHECK(hipGetDeviceCount(&devices));
        return devices == 1 || is_captured(stream) ? current : device_of(stream, current);
    }

    void check_step(hipError_t code, const char* advice = "") const {
        check_call(code, name_, advice, where_);
    }

    /// Returns a carver of the caller's memory, if that has `least` bytes, or else of `wanted` new ones.
    carver acquire(std::size_t least, std::size_t wanted) {
        constexpr std::size_t alignment = 128;
        void* memory = place_.memory_;
        std::size_t size = memory != nullptr ? place_.bytes_ : 0;
        if (least == 0) return carver(nullptr);
        if (!place_.has_workspace_) {
            // Asking how much is free takes longer than a small call does.
            const bool may_fit = wanted <= (1 << 20) || may_fit_on_device(wanted);
            check_step(may_fit ? platform::allocate_workspace(&allocated_, wanted, place_.stream_,
                                                              worklist_budget::kept_by_pool)
                               : hipErrorOutOfMemory);
            memory = allocated_;
            size = wanted;
        } else if (std::align(alignment, least, memory, size) == nullptr) {
            refuse("a workspace of " + std::to_string(size) + " bytes, but needs at least " +
                   std::to_string(least + alignment) + "; see hip::workspace_size");
        }
        start_ = reinterpret_cast<u64>(memory);
        end_ = start_ + size;
        return carver(memory);
    }

    void zero(const carver& parts) const {
        if (parts.end_of_zeroed() == 0) return;
        check_step(hipMemsetAsync(reinterpret_cast<void*>(start_), 0, parts.end_of_zeroed() - start_,
                                  place_.stream_));
    }

    template <class... Parameters>
    void launch_plainly(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_size,
                        const same_as<Parameters>&... arguments) const {
        void* addresses[] = {const_cast<void*>(detail::address_of(arguments))...};
        check_step(
            platform::launch(kernel, grid, block, addresses, shared_size, place_.stream_, leaves_room_),
            no_code_advice);
    }

    const relaxed_capture capture_;
    std::optional<default_stream> default_;
    stream_place place_;
    const on_device device_{device_for(place_.stream_)};
    const char* name_;
    source_location where_;
    u32 wave_size_ = attribute(hipDeviceAttributeWarpSize);
    bool leaves_room_ = has_threads != nullptr && has_threads();
    dim3 block_;
    std::size_t dynamic_shared_size_ = 0;

    void* allocated_ = nullptr;
    u64 start_ = 0;  ///< The workspace begins here.
    u64 end_ = 0;
    std::optional<workspace_growth> growth_;
    std::optional<stack_limit> stack_;
};

}  // namespace hipthreads::detail
