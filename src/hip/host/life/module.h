// The program or shared library that this copy of the archive is part of.
#pragma once

#include <hip/__platform/platform.h>

namespace hipthreads::detail {

/// A library's code must outlast dlclose, for its threads and the runtime's.
void keep_module_loaded();

/// At exit, if this is the program: runs its static destructors now. A library's must wait for the program's,
/// which may use them.
void destroy_static_objects_of_program();

/// Where its threads' ids start. They own locks, so they must differ from those of other modules.
u64 first_id_of_module();
/// Where the ids start that one runtime's device makes. Those of other devices, and of the runtimes before a
/// shutdown, must differ too.
u64 first_id_of_new_runtime();
/// For the host's threads, on any device. Returns the id before the first.
u64 reserve_ids(u64 count);

}  // namespace hipthreads::detail
