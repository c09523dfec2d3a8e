// The shortest paths example, as a user runs it.
#include "support/process.h"
#include "support/temporary_folder.h"

TEST_CASE("a graph gives the same distances however its file was saved", "[shortest_paths]") {
    for (const char* text : {"c four\np sp 4 3\na 1 2 5\na 2 3 7\na 1 3 20\n",
                             "p sp 4 3\r\n\r\na 1 2 5\r\na 2 3 7\r\na 1 3 20\r\n",
                             "\xEF\xBB\xBFp sp 4 3\na\t1 2 5 \nc between\na 2 3 7\na 1 3 20"}) {
        CHECK_THAT(succeeds("../examples/shortest_paths " + text_file(text).path),
                   contains("3 of 4 vertices are reached, the farthest at 12\n"));
    }
    CHECK_THAT(succeeds("../examples/shortest_paths " + text_file("p sp 1 0").path), contains("1 of 1 "));
}

TEST_CASE("a bad graph gets an error with its line", "[shortest_paths]") {
    const std::pair<const char*, const char*> cases[] = {
        {"c nothing\n", ":1: the file ends with no line 'p sp"},
        {"a 1 2 3\n", ":1: expected 'p sp"},
        {"p max 2 1\n", ":1: the problem must be 'sp'"},
        {"p sp 2 1\np sp 2 1\n", ":2: expected 'a FROM"},
        {"p sp 2 1\n\na 1 3 1\n", ":3: the second vertex is '3', but must be a whole number from 1 to 2"},
        {"p sp 2 1\na 1 2 -1\n", ":2: the weight is '-1'"},
        {"p sp 2 1\na 1 2 1.5\n", ":2: the weight is '1.5'"},
        {"p sp 2 1\na 1 2\n", ":2: the weight is missing"},
        {"p sp 2 1\na 1 2 3 4\n", ":2: '4' follows"},
        {"p sp 2 2\na 1 2 3\n", ":2: the file ends after 1 of its 2 arcs"},
        {"p sp 2 0\na 1 2 3\n", ":2: there are more than the 0 arcs"},
        {"p sp 3 2\na 1 2 4000000000\na 2 3 4000000000\n", "does not fit in 32 bits"}};
    for (const auto& [text, error] : cases)
        CHECK_THAT(fails("../examples/shortest_paths " + text_file(text).path), contains(error));
}
