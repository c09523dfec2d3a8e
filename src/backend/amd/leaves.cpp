// The strong definitions of the HIPTHREADS_AMD_LEAF functions. This file is compiled with LLVM's `norecurse`
// forced on.
#define HIPTHREADS_AMD_LEAF

#include "../context_interface.h"

namespace hipthreads::detail::context {

// Here, so that a linker which takes only what is needed from an archive takes this file.
__device__ u32 stack_for_switch() { return platform::size_of_saved_registers(); }

}  // namespace hipthreads::detail::context
