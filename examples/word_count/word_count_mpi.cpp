// Usage: mpirun word_count_mpi FILE
//
// Each rank counts one part of the file on its own GPU, and rank 0 merges the counts.
#include <array>
#include <unordered_map>

#include "../text_file.h"
#include "count_words.h"
#include "mpi_job.h"
#include "summary.h"

namespace {

/// Every rank has the text, so a word travels as its start, its length and its count.
using packed_word = std::array<std::uint64_t, 3>;

std::vector<packed_word> count_own_part(std::string_view text, int rank, int ranks) {
    const text_view whole{text.data(), text.size()};
    const std::size_t start = whole.start_of_part(rank, ranks);
    std::vector<packed_word> packed;
    for (const auto& [found, count] :
         count_words(text.substr(start, whole.start_of_part(rank + 1, ranks) - start))) {
        packed.push_back({static_cast<std::uint64_t>(found.data() - text.data()), found.size(), count});
    }
    return packed;
}

std::vector<packed_word> receive_from(int rank) {
    MPI_Status status;
    int numbers = 0;
    MPI_Probe(rank, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_UINT64_T, &numbers);
    std::vector<packed_word> packed(numbers / 3);
    MPI_Recv(static_cast<void*>(packed.data()), numbers, MPI_UINT64_T, rank, 0, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return packed;
}

}  // namespace

int main(int argc, char** argv) {
    run_mpi_job([&](int rank, int ranks) {
        if (argc != 2) throw std::invalid_argument("usage: word_count_mpi FILE");
        const std::string text = read_text(argv[1]);
        const std::vector<packed_word> own = count_own_part(text, rank, ranks);
        if (rank != 0) {
            MPI_Send(static_cast<const void*>(own.data()), static_cast<int>(3 * own.size()), MPI_UINT64_T, 0,
                     0, MPI_COMM_WORLD);
            return;
        }
        std::unordered_map<std::string_view, std::uint64_t> merged;
        for (int sender = 0; sender < ranks; ++sender) {
            for (const auto& [start, length, count] : sender == 0 ? own : receive_from(sender)) {
                merged[std::string_view(text).substr(start, length)] += count;
            }
        }
        print_summary({merged.begin(), merged.end()});
    });
}
