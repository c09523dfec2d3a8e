// With nvcc and Catch2 3, this must compile in finite time.
#include <hip/misuse_catch2>

struct fixture {
    void check() const { CHECK_THAT(recorder, hip::reported_nothing()); }

    hip::misuse_recorder recorder;
};

TEST_CASE_METHOD(fixture, "an assertion in a member function") { check(); }
