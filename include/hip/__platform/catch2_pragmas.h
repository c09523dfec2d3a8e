// This header must be included after Catch2.
//
// Catch2 3 puts `nv_diagnostic` pragmas around each assertion. nvcc 13 never finishes a file in which one is
// in a function that is defined inside its class, as in a fixture. Without them it only warns of less.
#pragma once

#if defined(__NVCC__) && CATCH_VERSION_MAJOR >= 3
#undef CATCH_INTERNAL_START_WARNINGS_SUPPRESSION
#undef CATCH_INTERNAL_STOP_WARNINGS_SUPPRESSION
#define CATCH_INTERNAL_START_WARNINGS_SUPPRESSION
#define CATCH_INTERNAL_STOP_WARNINGS_SUPPRESSION
#endif
