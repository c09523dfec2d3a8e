// The word count examples, as a user runs them.
#include <iterator>
#include <random>
#include <set>

#include "support/process.h"
#include "support/temporary_folder.h"

namespace {

std::string count(const std::string& text) {
    return succeeds("../examples/word_count " + text_file(text).path);
}

/// Some words are common, and more are rare than fit the first table.
std::string random_text() {
    std::mt19937 random(1);  // NOLINT(cert-*): the same text each time
    std::string text;
    for (int index = 0; index < 8000; ++index) {
        text += std::to_string(random() % (index % 2 == 0 ? 20 : 100'000)) + (index % 9 == 0 ? "\n" : " \t");
    }
    return text + std::string(3000, 'x');
}

std::string totals_of(const std::string& text) {
    std::istringstream stream(text);
    const std::vector<std::string> words{std::istream_iterator<std::string>(stream), {}};
    const std::set<std::string> distinct(words.begin(), words.end());
    return std::to_string(words.size()) + " words, " + std::to_string(distinct.size()) + " distinct\n";
}

std::string mpi_launcher(int ranks) {
    return "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1 "
           "OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo mpiexec -n " +
           std::to_string(ranks);
}

}  // namespace

TEST_CASE("the word count equals an independent count", "[word_count]") {
    const std::string text = random_text();
    CHECK_THAT(count(text), contains('\n' + totals_of(text)));
    CHECK_THAT(count(""), contains("0 words, 0 distinct\n"));
    CHECK_THAT(count(" \n "), contains("0 words, 0 distinct\n"));
}

TEST_CASE("the word count does not depend on how a file was saved", "[word_count]") {
    for (const char* text :
         {"to be or\nnot to be\n", "to be or\r\nnot to be\r\n", "\xEF\xBB\xBFto be or\nnot to be"}) {
        CHECK_THAT(count(text),
                   contains("2 be\n         2 to\n         1 not\n         1 or\n6 words, 4 distinct\n"));
    }
}

TEST_CASE("the word count says why it cannot read a file", "[word_count]") {
    const text_file utf16(std::string("\xFF\xFEt\0o\0", 6));
    CHECK_THAT(fails("../examples/word_count " + utf16.path), contains("save it as UTF-8"));
    CHECK_THAT(fails("../examples/word_count " + utf16.folder / "missing"),
               contains("missing': No such file"));
    CHECK_THAT(fails("../examples/word_count " + utf16.folder / ""), contains("Is a directory"));
}

TEST_CASE("1, 2 and 3 ranks count as one process does", "[mpi]") {
    for (const std::string& text : {random_text(), std::string("one")}) {
        const text_file file(text);
        const std::string alone = count(text);
        for (const int ranks : {1, 2, 3}) {
            CHECK_THAT(succeeds("../examples/word_count_mpi " + file.path, mpi_launcher(ranks)),
                       contains(alone));
        }
    }
}

TEST_CASE("misuse on one rank ends the job, with that rank named", "[mpi]") {
    CHECK_THAT(fails("misuse_on_one_rank", mpi_launcher(3)),
               contains("hipThreads FATAL: rank 1: unlock_not_owned"));
}
