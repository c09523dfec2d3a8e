"""Checks the operator on a GPU: python3 test_reachable.py"""

# mypy: disable-error-code="import"

import faulthandler
import unittest

import torch
from graph_search import reachable
from random_graph import Problem, random_problem, search_on_host


def memory_outside_torch() -> int:
    torch.cuda.synchronize()
    free, total = torch.cuda.mem_get_info()
    return int(total - free - torch.cuda.memory_reserved())


class Reachable(unittest.TestCase):
    def setUp(self) -> None:
        torch.manual_seed(0)
        faulthandler.dump_traceback_later(60, exit=True)
        self.addCleanup(faulthandler.cancel_dump_traceback_later)

    def assert_solves(self, result: torch.Tensor, problem: Problem) -> None:
        self.assertTrue(torch.equal(result.cpu(), search_on_host(problem)))

    # The tests run in the order of their names. This one must make the first call,
    # since memory that a library keeps for later calls is taken then.
    def test_a_call_takes_only_torchs_memory(self) -> None:
        problem = random_problem(10**5, 4, 10)
        torch.zeros(10**5, dtype=torch.int32, device="cuda")  # Loads torch's kernel.
        outside, allocated = memory_outside_torch(), torch.cuda.memory_allocated()
        for _ in range(100):
            reachable(*problem)
        page_for_code = 2 << 20
        self.assertLessEqual(memory_outside_torch() - outside, page_for_code)
        self.assertEqual(torch.cuda.memory_allocated(), allocated)

    def test_agrees_with_the_host(self) -> None:
        for shape in (
            (1, 0, 1),
            (9, 3, 0),
            (999, 2, 5000),
            (2000, 500, 1),
            (10**5, 4, 9),
        ):
            with self.subTest(shape=shape):
                problem = random_problem(*shape)
                self.assert_solves(reachable(*problem), problem)

    def test_has_room_for_all_vertices_at_once(self) -> None:
        vertices = 10**6
        row_starts = torch.full((vertices + 1,), vertices, device="cuda")
        row_starts[0] = 0
        columns = torch.arange(vertices, device="cuda")
        self.assertTrue(reachable(row_starts, columns, columns[:1]).all())

    def test_follows_the_current_stream(self) -> None:
        problem = row_starts, columns, seeds = random_problem(1000, 2, 10)
        late_seeds = torch.zeros_like(seeds)
        reachable(*problem)  # A kernel's first launch may wait for all streams.
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(10**8)
            late_seeds.copy_(seeds)
            result = reachable(row_starts, columns, late_seeds)
            self.assertFalse(torch.cuda.current_stream().query())
            self.assert_solves(result, problem)

    def test_is_replayed_with_new_seeds(self) -> None:
        problem = _, _, seeds = random_problem(10**4, 2, 10)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = reachable(*problem)
        for _ in range(5):
            seeds.random_(10**4)
            graph.replay()
            self.assert_solves(result, problem)

    def test_is_registered_as_torch_requires(self) -> None:
        torch.library.opcheck(reachable, random_problem(100, 2, 3))

    def test_refuses_wrong_tensors(self) -> None:
        row_starts, columns, seeds = random_problem(100, 2, 4)
        for wrong in seeds.int(), seeds[::2], seeds.view(2, 2), seeds.cpu():
            with self.assertRaisesRegex(RuntimeError, "seeds"):
                reachable(row_starts, columns, wrong)
        with self.assertRaisesRegex(RuntimeError, "one entry more"):
            reachable(row_starts[:0], columns, seeds)


if __name__ == "__main__":
    unittest.main()
