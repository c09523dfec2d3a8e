// A module is the program or shared library that this copy of the archive is part of.
#pragma once

#include <hip/__platform/platform.h>

namespace hipthreads::detail {

/// A library's code must outlast dlclose, for its threads and the runtime's.
void keep_module_loaded();

/// Runs the static destructors now, at exit, if this module is the program. A library's must wait for the
/// program's, which may use them.
void destroy_static_objects_of_program();

/// Returns where this module's ids start. Ids own locks, so they must differ from those of other modules.
u64 first_id_of_module();
/// Returns where the ids start that one runtime's device makes. Those of other devices, and of the runtimes
/// before a shutdown, must differ too.
u64 first_id_of_new_runtime();
/// Reserves ids for the host's threads, on any device. Returns the id before the first.
u64 reserve_ids(u64 count);

}  // namespace hipthreads::detail
