"""The graphs of the test and of the benchmark."""

# mypy: disable-error-code="import"

import torch

Problem = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


def random_problem(vertices: int, most_links: int, seeds: int) -> Problem:
    """Returns row_starts, columns and seeds. A vertex has 0 to most_links links."""
    links = torch.randint(most_links + 1, (vertices,))
    row_starts = torch.cat([links.new_zeros(1), links.cumsum(0)])
    columns = torch.randint(vertices, (int(row_starts[-1]),))
    return row_starts.cuda(), columns.cuda(), torch.randint(vertices, (seeds,)).cuda()


def search_on_host(problem: Problem) -> torch.Tensor:
    row_starts, columns, pending = (tensor.tolist() for tensor in problem)
    reached = [0] * (len(row_starts) - 1)
    while pending:
        vertex = pending.pop()
        if not reached[vertex]:
            reached[vertex] = 1
            pending += columns[row_starts[vertex] : row_starts[vertex + 1]]
    return torch.tensor(reached, dtype=torch.int32)
