// Usage: word_count FILE
//
// Counts the words of a file on the GPU. Words are separated by ASCII whitespace.
#include <iostream>

#include "../text_file.h"
#include "count_words.h"
#include "summary.h"

int main(int argc, char** argv) try {
    if (argc != 2) {
        std::cerr << "Usage: word_count FILE\n";
        return 2;
    }
    const std::string text = read_text(argv[1]);
    print_summary(count_words(text));
} catch (const std::exception& error) {
    std::cerr << "word_count: " << error.what() << '\n';
    return 1;
}
