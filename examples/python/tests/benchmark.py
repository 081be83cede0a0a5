"""Prints the time of a call beside that of torch.sparse and CuPy, on R-MAT matrices."""

import argparse
import statistics
import time
import warnings

import cupy
import dynpar_sparse
import dynpar_sparse.torch_ops
import matrices
import torch
from cupyx.scipy.sparse import csr_matrix
from numpy.testing import assert_array_equal

CALLS, ROUNDS = 20, 15


def measure(call):
    """The median microseconds for each of a run of calls: until all are over, and until all are made."""
    totals, hosts = [], []
    for _ in range(ROUNDS):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        hosts.append(time.perf_counter() - start)
        torch.cuda.synchronize()
        totals.append(time.perf_counter() - start)
    return [1e6 * statistics.median(times) / CALLS for times in (totals, hosts)]


def compare(scale, scrambled=False):
    host = matrices.rmat(scale, scrambled=scrambled)
    t, c = host.map(lambda array: torch.from_numpy(array).cuda()), host.map(cupy.asarray)
    shape = (host.x.size, host.x.size)
    torch_matrix = torch.sparse_csr_tensor(t.offsets, t.indices, t.values, size=shape)
    cupy_matrix = csr_matrix((c.values, c.indices, c.offsets), shape=shape)
    y, levels = matrices.product(host), matrices.levels(host, 0)
    print(f"scale {scale}{', scrambled' * scrambled}: {shape[0]} rows, {host.values.size} entries")
    for name, expected, call in [
        ("torch.sparse", y, lambda: torch_matrix @ t.x),
        ("spmv, torch", y, lambda: dynpar_sparse.spmv(*t)),
        ("spmv, torch op", y, lambda: torch.ops.dynpar.spmv(*t)),
        ("cupyx.scipy.sparse", y, lambda: cupy_matrix @ c.x),
        ("spmv, CuPy", y, lambda: dynpar_sparse.spmv(*c)),
        ("bfs, torch", levels, lambda: dynpar_sparse.bfs(t.offsets, t.indices, 0)),
    ]:
        found = call()
        assert_array_equal(found.cpu().numpy() if torch.is_tensor(found) else found.get(), expected, name)
        total, on_host = measure(call)
        print(f"  {name:<20}{total:8.1f} us a call, {on_host:6.1f} us on the host")
    dynpar_sparse.synchronize()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scales", nargs="*", type=int, default=[10, 20], help="log2 of the number of rows")
    scales = parser.parse_args().scales
    warnings.filterwarnings("ignore", "Sparse")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, CuPy {cupy.__version__}")
    for scale in scales:
        compare(scale)
    compare(scales[-1], scrambled=True)
