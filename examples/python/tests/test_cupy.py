"""CuPy arrays."""

import unittest

import matrices
from contract import Contract, skip
from dynpar_sparse import bfs, spmv
from numpy.testing import assert_array_equal

try:
    import cupy
    from cupyx.scipy.sparse import csr_matrix
except ImportError:
    cupy = None

SLEEP = """extern "C" __global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
}"""

# About half a second of a GPU's clock.
SLEEP_CYCLES = 10**9


class TestCuPy(Contract, unittest.TestCase):
    upload = staticmethod(lambda array: cupy.asarray(array))
    download = staticmethod(lambda array: array.get())

    @classmethod
    def setUpClass(cls):
        if cupy is None or not cupy.cuda.is_available():
            skip("needs CuPy and a GPU")
        super().setUpClass()
        offsets, indices, values, x = cls.a
        cls.expected = (csr_matrix((values, indices, offsets), shape=(x.size, x.size)) @ x).get()

    def test_spmv_matches_cupy_sparse(self):
        assert_array_equal(spmv(*self.a).get(), self.expected)

    def test_calls_queue_on_the_current_stream(self):
        sleep = cupy.RawKernel(SLEEP, "spin")
        for stream in (cupy.cuda.Stream(non_blocking=True), cupy.cuda.Stream.ptds):
            # The first round loads kernels and allocates, either of which may wait.
            for cycles in (1, SLEEP_CYCLES):
                late = self.a.map(cupy.zeros_like)
                cupy.cuda.Device().synchronize()
                with stream:
                    sleep((1,), (1,), (cupy.int64(cycles),))
                    # A kernel on any other stream would still see zeros.
                    for target, source in zip(late, self.a):
                        cupy.copyto(target, source)
                    y, levels = spmv(*late), bfs(late.offsets, late.indices, 0)
                    was_busy = not stream.done
                    y, levels = y.get(), levels.get()
                assert_array_equal(y, self.expected)
                assert_array_equal(levels, matrices.levels(self.host, 0))
            self.assertTrue(was_busy, "a call waited for the stream")

    def test_a_host_array_is_refused(self):
        with self.assertRaisesRegex(TypeError, "`x` must be a cupy.ndarray"):
            spmv(*self.a._replace(x=self.host.x))

    def test_a_captured_graph_replays(self):
        a = self.a._replace(x=self.a.x.copy())
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True) as stream:
            # CuPy cannot allocate during a capture, so this leaves the result's memory in its pool.
            spmv(*a)
            stream.begin_capture()
            y = spmv(*a)
            graph = stream.end_capture()
            for factor in (2, 4):
                cupy.multiply(a.x, 2, out=a.x)
                graph.launch()
                assert_array_equal(y.get(), factor * self.expected)


if __name__ == "__main__":
    unittest.main()
