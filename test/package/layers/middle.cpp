int ask_device();

int ask_through_library() { return ask_device(); }
