// The host's side of an algorithm that is one kernel.
#pragma once

#include <hip/__algorithm/growth.h>
#include <hip/__algorithm/kernel_arguments.h>
#include <hip/__algorithm/place.h>
#include <hip/__host/stack_limit.h>

#include <atomic>

namespace hipthreads::detail {

/// Whether the current device has threads or a spawner. Null in a program or library that makes none.
[[gnu::weak, gnu::visibility("hidden")]] bool has_threads() noexcept;

/// What the host has learnt of one kernel.
struct kernel_facts {
    static constexpr int unknown = -1;

    std::atomic<int> shared_size{unknown};
    std::atomic<int> has_dynamic_stack{unknown};
};

/// Hands out the parts of a workspace in turn.
class carver {
public:
    explicit carver(void* memory) : next_(reinterpret_cast<u64>(memory)) {}

    template <class T> T* take(std::size_t count = 1, std::size_t alignment = alignof(T)) {
        next_ = (next_ + alignment - 1) / alignment * alignment + count * sizeof(T);
        return reinterpret_cast<T*>(next_ - count * sizeof(T));
    }

    /// These come first. They are zero when the kernel starts, in each replay of a graph too.
    template <class T> T* take_zeroed(std::size_t count = 1) {
        T* const taken = take<T>(count);
        end_of_zeroed_ = next_;
        return taken;
    }

    u64 end() const { return next_; }
    u64 end_of_zeroed() const { return end_of_zeroed_; }

private:
    u64 next_;
    u64 end_of_zeroed_ = 0;
};

/// One call's use of a stream. What it allocates is freed in the order of that stream.
class HIPTHREADS_PER_MODULE stream_call {
public:
    /// With no `place`, the call follows the default stream's work, and `finish` waits for it. `name` is that
    /// of the user's call, and must be a string literal.
    stream_call(const stream_place* place, const char* name, source_location where)
        : place_(place != nullptr ? *place : on(default_.emplace().get())), name_(name), where_(where) {}
    stream_call(const stream_call&) = delete;
    stream_call& operator=(const stream_call&) = delete;

    ~stream_call() {
        if (allocated_ != nullptr)
            check_release(platform::free_to_pool(allocated_, place_.stream_), "hipFreeAsync");
    }

    bool waits() const { return default_.has_value(); }
    u32 wave_size() const { return wave_size_; }

    /// The size of the caller's workspace, or else `wanted`.
    std::size_t room(std::size_t wanted) const { return place_.has_workspace_ ? place_.bytes_ : wanted; }

    template <class Constant> u32 device_constant() const {
        u32 value = 0;
        require(platform::device_constant<Constant>::get(&value), no_code_advice);
        return value;
    }

    /// Must come before the members below. `Kernel` has the static members `facts` and `get()`.
    template <class Kernel> void choose_kernel() {
        kernel_facts& facts = Kernel::facts;
        if (facts.shared_size.load(std::memory_order_relaxed) == kernel_facts::unknown) {
            std::size_t size = 0;
            require(platform::get_shared_size(&size, Kernel::get()), no_code_advice);
            facts.shared_size.store(static_cast<int>(size), std::memory_order_relaxed);
        }
        shared_size_ = static_cast<std::size_t>(facts.shared_size.load(std::memory_order_relaxed));
    }

    /// A function's `__shared__` variables belong to its wave, as they do in a thread. The kernel has
    /// `own_size` bytes of its own.
    u32 most_waves_in_block(std::size_t own_size = 0) const {
        return shared_size_ > own_size ? 1 : largest_block / wave_size_;
    }

    /// How many blocks of that many waves to launch, if they are to run at once. While there are threads,
    /// half of the device is left to their scheduler. The kernel must not assume that they all do run at
    /// once.
    template <class Kernel> u32 resident_blocks(u32 waves) const {
        int fit = 0;
        require(hipOccupancyMaxActiveBlocksPerMultiprocessor(
                    &fit, Kernel::get(), static_cast<int>(waves * wave_size_),
                    platform::shared_size_to_mark_loop(shared_size_)),
                no_code_advice);
        const u32 all = static_cast<u32>(fit) * attribute(hipDeviceAttributeMultiprocessorCount);
        return larger(must_leave_room() ? all / 2 : all, 1U);
    }

    /// How many waves to launch, a block each, if each needs `budget` bytes of the workspace.
    template <class Kernel> u32 crew_size(std::size_t wanted, std::size_t budget) const {
        const std::size_t affordable = smaller(room(wanted), worklist_budget::largest_for_all_waves) / budget;
        return smaller(resident_blocks<Kernel>(1), static_cast<u32>(larger<std::size_t>(affordable, 1)));
    }

    static bool must_leave_room() { return has_threads != nullptr && has_threads(); }

    /// `lay_out(carver)` takes the parts, and is called twice: first to measure them.
    template <class LayOut> void set_up_workspace(LayOut lay_out) {
        carver measured(nullptr);
        lay_out(measured);
        carver parts = acquire(measured.end(), measured.end());
        lay_out(parts);
        zero(parts);
    }

    /// As above, and the rest of `wanted` bytes, or of the caller's, is for `crew`.
    template <class LayOut>
    void set_up_workspace(std::size_t wanted, kernel_crew& crew, u32 waves, u32 chunk_size, LayOut lay_out) {
        const auto lay_out_all = [&](carver& parts) {
            crew.shared = parts.take_zeroed<kernel_crew::state>();
            crew.seats = parts.take_zeroed<kernel_crew::seat>(waves);
            crew.chunks.shared = parts.take_zeroed<chunk_pool::state>();
            crew.chunks.lists = parts.take_zeroed<chunk_pool::free_list>(waves);
            lay_out(parts);
        };
        carver measured(nullptr);
        lay_out_all(measured);
        const std::size_t least = measured.end() + 2 * std::size_t{chunk_size};
        carver parts = acquire(least, larger(least, wanted));
        lay_out_all(parts);
        zero(parts);
        char* const chunks = parts.take<char>(0, chunk_size);
        crew.chunks.first = {chunks, (end_ - parts.end()) / chunk_size};
        crew.chunks.chunk_size = chunk_size;
        crew.chunks.host = waits() ? growth_.emplace(wanted, chunk_size).line() : nullptr;
    }

    /// For a function that does not fit among a kernel's arguments. It goes by launches, which a graph keeps.
    template <class Fn> void upload(const carried<Fn>& argument, const Fn& fn) const {
        for (std::size_t done = 0; argument.is_large && done < sizeof fn; done += sizeof(piece::bytes)) {
            piece next{reinterpret_cast<char*>(argument.in_workspace) + done,
                       static_cast<u32>(smaller(sizeof fn - done, sizeof(piece::bytes))),
                       {}};
            std::memcpy(next.bytes, static_cast<const char*>(address_of(fn)) + done, next.size);
            launch_plainly(put_piece<>, dim3(1), dim3(largest_block), 0, next);
        }
    }

    /// The kernel's first parameter is for `begin_kernel`. It must cope with any smaller number of blocks.
    template <class Kernel, class... Arguments>
    void launch(u32 blocks, u32 waves, const Arguments&... arguments) {
        const auto launch_with = [&](u32* probe, u32 count) {
            launch_plainly(Kernel::get(), dim3(count), dim3(wave_size_, waves),
                           platform::shared_size_to_mark_loop(shared_size_), probe, arguments...);
        };
        if (!platform::overruns_stack_in_silence || !waits()) return launch_with(nullptr, blocks);
        std::atomic<int>& is_dynamic = Kernel::facts.has_dynamic_stack;
        if (is_dynamic.load(std::memory_order_relaxed) == kernel_facts::unknown) {
            const borrowed_line line;
            launch_with(&line.on_device()->has_dynamic_stack, 1);
            require(hipStreamSynchronize(place_.stream_));
            is_dynamic.store(static_cast<int>(line.on_host().has_dynamic_stack), std::memory_order_relaxed);
        }
        if (is_dynamic.load(std::memory_order_relaxed) == 0) return launch_with(nullptr, blocks);
        // No more stacks than a full pool of workers has.
        constexpr u32 lanes_for_each_unit = 512;
        const u32 most =
            attribute(hipDeviceAttributeMultiprocessorCount) * lanes_for_each_unit / (waves * wave_size_);
        stack_.emplace().raise_for([&] { launch_with(nullptr, smaller(blocks, most)); });
    }

    /// Waits, if the call has no place.
    void finish() {
        if (!waits()) return;
        if (growth_) growth_->serve(place_.stream_);
        require(hipStreamSynchronize(place_.stream_), fault_advice);
    }

    /// As above, for a call with a result in its workspace.
    template <class Result> Result finish(const Result* on_device) {
        if (growth_) growth_->serve(place_.stream_);
        item_bytes<Result> result;
        const hipError_t code =
            hipMemcpyAsync(&result, on_device, sizeof result, hipMemcpyDeviceToHost, place_.stream_);
        const hipError_t waited = hipStreamSynchronize(place_.stream_);
        require(waited != hipSuccess ? waited : code, fault_advice);
        return result.get();
    }

private:
    static constexpr const char* fault_advice =
        "if the device has printed a report, that is the cause; if not, and the function recurses, it may "
        "have "
        "overrun a kernel's stack, so raise hipLimitStackSize";

    /// A stream that is being captured cannot be asked, and is taken to be the current device's.
    static int device_for(hipStream_t stream) {
        int current = 0;
        int devices = 0;
        HIPTHREADS_CHECK(hipGetDevice(&current));
        HIPTHREADS_CHECK(hipGetDeviceCount(&devices));
        return devices == 1 || is_captured(stream) ? current : device_of(stream, current);
    }

    void require(hipError_t code, const char* advice = "") const { check(code, name_, advice, where_); }

    /// Of the caller's memory, if that has `least` bytes, or else of `wanted` new ones.
    carver acquire(std::size_t least, std::size_t wanted) {
        constexpr std::size_t alignment = 128;
        constexpr u64 kept_by_pool = worklist_budget::default_workspace * 3 / 2;
        void* memory = place_.memory_;
        std::size_t size = memory != nullptr ? place_.bytes_ : 0;
        if (least == 0) return carver(nullptr);
        if (!place_.has_workspace_) {
            // Asking how much is free takes longer than a small call does.
            const bool may_fit = wanted <= (1 << 20) || may_fit_on_device(wanted);
            require(may_fit ? platform::allocate_workspace(&allocated_, wanted, place_.stream_, kept_by_pool)
                            : hipErrorOutOfMemory);
            memory = allocated_;
            size = wanted;
        } else if (std::align(alignment, least, memory, size) == nullptr) {
            throw std::length_error("hipThreads: " + std::string(name_) + " was given a workspace of " +
                                    std::to_string(size) + " bytes, but needs at least " +
                                    std::to_string(least + alignment) + "; see hip::workspace_size");
        }
        start_ = reinterpret_cast<u64>(memory);
        end_ = start_ + size;
        return carver(memory);
    }

    void zero(const carver& parts) const {
        if (parts.end_of_zeroed() == 0) return;
        require(hipMemsetAsync(reinterpret_cast<void*>(start_), 0, parts.end_of_zeroed() - start_,
                               place_.stream_));
    }

    template <class... Parameters>
    void launch_plainly(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_size,
                        const same_as<Parameters>&... arguments) const {
        void* addresses[] = {const_cast<void*>(address_of(arguments))...};
        require(hipLaunchKernel(platform::launchable(kernel), grid, block, addresses, shared_size,
                                place_.stream_),
                no_code_advice);
    }

    const relaxed_capture capture_;
    std::optional<default_stream> default_;
    stream_place place_;
    const on_device device_{device_for(place_.stream_)};
    const char* name_;
    source_location where_;
    u32 wave_size_ = attribute(hipDeviceAttributeWarpSize);
    std::size_t shared_size_ = 0;

    void* allocated_ = nullptr;
    u64 start_ = 0;  ///< Of the workspace.
    u64 end_ = 0;
    std::optional<workspace_growth> growth_;
    std::optional<stack_limit> stack_;
};

}  // namespace hipthreads::detail
