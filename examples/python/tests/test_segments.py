"""`segment_reduce` on NumPy and CuPy arrays."""

import multiprocessing
import unittest
from functools import partial

import dynpar_sparse
import numpy as np
from contract import skip
from dynpar_sparse import DynparError, segment_reduce
from segment_contract import SegmentContract

try:
    import cupy
except ImportError:
    cupy = None


class TestNumPy(SegmentContract, unittest.TestCase):
    upload = download = staticmethod(np.asarray)

    def test_a_forked_worker_gets_an_error(self):
        call = partial(segment_reduce, np.ones(2), "sum", lengths=np.array([2]))
        call()
        with multiprocessing.get_context("fork").Pool(1) as pool, self.assertRaisesRegex(Exception, "`spawn`"):
            pool.apply_async(call).get(timeout=20)


class TestCuPy(SegmentContract, unittest.TestCase):
    upload = staticmethod(lambda array: cupy.asarray(array))
    download = staticmethod(lambda array: array.get())

    @classmethod
    def setUpClass(cls):
        if cupy is None or not cupy.cuda.is_available():
            skip("needs CuPy and a GPU")

    def test_an_unsafe_call_gives_nans_and_fails_later(self):
        found = segment_reduce(cupy.ones(4), "sum", offsets=cupy.array([0, 3, 2, 4]), unsafe=True)
        np.testing.assert_array_equal(found.get(), [3, np.nan, 2])
        with self.assertRaisesRegex(DynparError, "offsets must not fall"):
            dynpar_sparse.synchronize()


if __name__ == "__main__":
    unittest.main()
