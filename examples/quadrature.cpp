// Adaptive quadrature: an interval is halved until Simpson's rule agrees with itself. It links no archive.
#include <hip/parallel>

#include <cmath>
#include <iostream>

namespace {

constexpr double peak_width = 1e-3;

/// It has a sharp peak at 0, so the tree of intervals is lopsided.
__device__ double curve(double x) { return peak_width / (peak_width * peak_width + x * x); }

struct interval {
    __device__ double simpson() const {
        return (to - from) / 6 * (curve(from) + 4 * curve((from + to) / 2) + curve(to));
    }

    double from;
    double to;
};

double integrate(interval whole) {
    const auto divide = [] __device__(const interval& next, hip::parts<interval>& parts) -> double {
        const interval left{next.from, (next.from + next.to) / 2};
        const interval right{left.to, next.to};
        const double finer = left.simpson() + right.simpson();
        if (fabs(finer - next.simpson()) < 1e-12) return finer;
        parts.add(left);
        parts.add(right);
        return 0;
    };
    return hip::parallel_recurse(
        whole, divide, [] __device__(const interval&, double sum, double part) { return sum + part; });
}

}  // namespace

int main() try {
    const interval whole{-1, 2};
    const double area = integrate(whole);
    std::cout.precision(10);
    std::cout << "the area is " << area << '\n';
    if (std::abs(area - (std::atan(whole.to / peak_width) - std::atan(whole.from / peak_width))) > 1e-7)
        throw std::logic_error("the antiderivative gives another");
    // The parts are added up in the same order, whichever lanes solve them.
    if (integrate(whole) != area) throw std::logic_error("a second run gives other bits");
} catch (const std::exception& error) {
    std::cerr << "quadrature: " << error.what() << '\n';
    return 1;
}
