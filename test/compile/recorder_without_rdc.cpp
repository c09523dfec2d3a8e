#include <hip/misuse>

void record() { const hip::misuse_recorder recorder; }
