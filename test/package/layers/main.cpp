int ask_through_library();

int main() { return ask_through_library() == 6 ? 0 : 1; }
