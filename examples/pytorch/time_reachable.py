"""Times the operator and a plain kernel, each alternating with a matrix product."""

# mypy: disable-error-code="import"

import statistics
from collections.abc import Callable
from functools import partial

import torch
from graph_search import load, reachable
from random_graph import random_problem

Work = Callable[[], object]
STEPS = 100


def make_timer(step: Work, as_graph: bool) -> Callable[[], float]:
    """Returns a function that runs many steps, and gives the microseconds for each."""

    def run() -> None:
        for _ in range(STEPS):
            step()

    run()
    graph = torch.cuda.CUDAGraph()
    if as_graph:
        with torch.cuda.graph(graph):
            run()

    def time() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        (graph.replay if as_graph else run)()
        end.record()
        end.synchronize()
        return 1000 * float(start.elapsed_time(end)) / STEPS

    return time


def median_times(*steps: Work, as_graph: bool = True) -> list[float]:
    """The steps take turns, because the speeds of the host and the GPU drift."""
    timers = [make_timer(step, as_graph) for step in steps]
    samples = [[timer() for timer in timers] for _ in range(21)]
    return [statistics.median(times) for times in zip(*samples)]


def product_of_30_microseconds() -> Work:
    def product(depth: int) -> Work:
        matrix = torch.randn(2048, depth, dtype=torch.bfloat16, device="cuda")
        return partial(torch.mm, matrix, matrix.T)

    products = map(product, range(256, 4097, 256))
    return min(products, key=lambda work: abs(median_times(work)[0] - 30))


def in_turn(first: Work, second: Work) -> Work:
    return lambda: (first(), second())


def main() -> None:
    load("plain_kernel")
    torch.manual_seed(0)
    gpu = torch.cuda.get_device_properties()
    product = product_of_30_microseconds()
    print(f"{gpu.name}, PyTorch {torch.__version__}; microseconds for each step")
    print(f"The product alone: {median_times(product)[0]:.1f}")
    print("vertices    links  replayed  worklist     plain  ratio")
    for vertices, most_links in (2**10, 0), (2**10, 8), (2**15, 8), (2**20, 8):
        problem = random_problem(vertices, most_links, 256)
        blocks = min(vertices // 1024, gpu.multi_processor_count)
        ours = partial(reachable, *problem)
        plain = partial(torch.ops.plain_kernel.reachable, *problem, blocks)
        if not torch.equal(ours(), plain()):
            raise SystemExit("The worklist and the plain kernel disagree.")
        for as_graph in False, True:
            our_time, plain_time = median_times(
                in_turn(product, ours), in_turn(product, plain), as_graph=as_graph
            )
            print(
                f"{vertices:8} {len(problem[1]):8} {'yes' if as_graph else 'no':>9}"
                f" {our_time:9.1f} {plain_time:9.1f} {our_time / plain_time:6.2f}"
            )


if __name__ == "__main__":
    main()
