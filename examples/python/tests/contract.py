"""The tests that hold for the arrays of every library."""

import os
import unittest

import dynpar_sparse
import matrices
import numpy as np
from dynpar_sparse import DynparError, bfs, spmv
from numpy.testing import assert_array_equal


def skip(reason):
    """Skips a test that needs a GPU, unless DYNPAR_REQUIRE_GPU says that there must be one."""
    raise (AssertionError if os.environ.get("DYNPAR_REQUIRE_GPU") == "1" else unittest.SkipTest)(reason)


class Contract:
    """A test case adds `upload` and `download`, which convert from and to NumPy."""

    SCALE = 16

    @classmethod
    def setUpClass(cls):
        cls.host = matrices.rmat(cls.SCALE)
        cls.a = cls.host.map(cls.upload)

    def tearDown(self):
        dynpar_sparse.synchronize()

    def array(self, elements, dtype=np.int32):
        return self.upload(np.array(elements, dtype))

    def test_spmv_matches_numpy(self):
        self.assertGreater(np.diff(self.host.offsets).max(), 1024, "some row must take several warps")
        assert_array_equal(self.download(spmv(*self.a)), matrices.product(self.host))

    def test_spmv_counts_each_entry_once_wherever_rows_are_cut(self):
        for seed in range(20):
            random = np.random.default_rng(seed)
            lengths = random.choice([0, 0, 0, 1, 3, 32, 33, 127, 384, 1500], random.integers(1, 400)) * (seed % 4 > 0)
            offsets = np.cumsum([seed, *lengths])
            ones = self.array(np.ones(offsets[-1] + seed % 2), np.float32)
            found = spmv(self.array(offsets), self.array(np.zeros(len(ones))), ones, ones[:1])
            assert_array_equal(self.download(found), lengths)

    def test_bfs_matches_numpy(self):
        for source in (0, 5, len(self.host.x) - 1):
            found = bfs(self.a.offsets, self.a.indices, source)
            assert_array_equal(self.download(found), matrices.levels(self.host, source))

    def test_a_view_that_starts_inside_an_array_is_taken(self):
        found = spmv(*self.a._replace(offsets=self.a.offsets[3:100]))
        assert_array_equal(self.download(found), matrices.product(self.host)[3:99])

    def test_temporary_arrays_outlive_the_call(self):
        found = spmv(self.array([0, 1, 2]), self.array([1, 0]), self.array([2, 3], np.float32), self.a.x)
        self.assertEqual(self.download(found).tolist(), [2 * self.host.x[1], 3 * self.host.x[0]])

    def test_empty_arrays_are_taken(self):
        none, no_values = self.array([]), self.array([], np.float32)
        for rows in (0, 2):
            found = spmv(self.array([0] * (rows + 1)), none, no_values, no_values)
            self.assertEqual(self.download(found).tolist(), [0] * rows)
        self.assertEqual(self.download(bfs(self.array([0, 0, 0]), none, 1)).tolist(), [-1, 0])

    def test_bad_arrays_are_refused(self):
        a = self.a
        for error, message, change in [
            (TypeError, "`x` must have dtype float32", {"x": self.array([1], np.float64)}),
            (TypeError, "`indices` must have dtype int32", {"indices": self.array([1], np.int64)}),
            (TypeError, "`offsets` must be a PyTorch, CuPy or NumPy array", {"offsets": [0]}),
            (TypeError, "`x` must be a .* like the first array", {"x": [1.0]}),
            (ValueError, "`x` must have one dimension", {"x": a.x.reshape(2, -1)}),
            (ValueError, "`x` must be .*contiguous", {"x": a.x[::2]}),
            (ValueError, "they must match", {"values": a.values[1:]}),
            (ValueError, "`offsets` is empty", {"offsets": a.offsets[:0]}),
        ]:
            with self.subTest(message), self.assertRaisesRegex(error, message):
                spmv(*a._replace(**change))

    def test_a_source_outside_the_graph_is_refused(self):
        for source in (-1, len(self.host.x)):
            with self.assertRaisesRegex(ValueError, f"`source` is {source}"):
                bfs(self.a.offsets, self.a.indices, source)

    def test_a_kernel_error_is_raised_once(self):
        with self.assertRaisesRegex(DynparError, r"bfs\.rs"):
            bfs(self.array([0, 1, 1]), self.array([7]), 0)
            dynpar_sparse.synchronize()
        self.test_bfs_matches_numpy()
