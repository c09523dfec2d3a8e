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


def microseconds(step: Work, as_graph: bool) -> float:
    """The median time of a step, in runs of many."""

    def run() -> None:
        for _ in range(STEPS):
            step()

    run()
    graph = torch.cuda.CUDAGraph()
    if as_graph:
        with torch.cuda.graph(graph):
            run()
    times = []
    for _ in range(9):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        (graph.replay if as_graph else run)()
        end.record()
        end.synchronize()
        times.append(1000 * float(start.elapsed_time(end)) / STEPS)
    return statistics.median(times)


def product_of_30_microseconds() -> Work:
    def product(depth: int) -> Work:
        matrix = torch.randn(2048, depth, dtype=torch.bfloat16, device="cuda")
        return partial(torch.mm, matrix, matrix.T)

    products = map(product, range(256, 4097, 256))
    return min(products, key=lambda work: abs(microseconds(work, True) - 30))


def in_turn(first: Work, second: Work) -> Work:
    return lambda: (first(), second())


def main() -> None:
    load("plain_kernel")
    torch.manual_seed(0)
    gpu = torch.cuda.get_device_properties()
    product = product_of_30_microseconds()
    print(f"{gpu.name}, PyTorch {torch.__version__}; microseconds for each step")
    print(f"The product alone: {microseconds(product, True):.1f}")
    print("vertices    links  replayed  worklist     plain  ratio")
    for vertices, most_links in (2**10, 0), (2**10, 8), (2**15, 8), (2**20, 8):
        problem = random_problem(vertices, most_links, 256)
        blocks = min(vertices // 1024, gpu.multi_processor_count)
        ours = partial(reachable, *problem)
        plain = partial(torch.ops.plain_kernel.reachable, *problem, blocks)
        if not torch.equal(ours(), plain()):
            raise SystemExit("The worklist and the plain kernel disagree.")
        for as_graph in False, True:
            our_time = microseconds(in_turn(product, ours), as_graph)
            plain_time = microseconds(in_turn(product, plain), as_graph)
            print(
                f"{vertices:8} {len(problem[1]):8} {'yes' if as_graph else 'no':>9}"
                f" {our_time:9.1f} {plain_time:9.1f} {our_time / plain_time:6.2f}"
            )


if __name__ == "__main__":
    main()
