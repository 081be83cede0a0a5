"""The tests of `segment_reduce` that hold for the arrays of every library."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import dynpar_sparse
import numpy as np
from dynpar_sparse import DynparError, segment_reduce
from numpy.testing import assert_allclose, assert_array_equal

MODES = ("sum", "mean", "max", "min", "prod")

# One number, a row that fits no wide load, wide loads, and a row that takes several warps without and with them.
SHAPES = ((), (3,), (2, 4), (37,), (264,))


def ragged_lengths(random, longest):
    """Empty and short segments, some that take a warp, and two that take several."""
    lengths = np.concatenate([random.integers(0, 4, 30), random.integers(5, 70, 8), [0, longest // 3, longest]])
    return random.permutation(lengths)


def values_for(random, mode, shape):
    """Numbers whose result is the same in any order and at any precision."""
    if mode == "prod":
        return random.choice([-1.0, 1.0], shape)
    return random.integers(-8, 9, shape) / 4


def expected_result(data, mode, offsets, initial=None):
    identity = {"max": -np.inf, "min": np.inf, "prod": 1}.get(mode, 0)
    combine = getattr(np, "sum" if mode == "mean" else mode)
    out = np.empty((len(offsets) - 1, *data.shape[1:]))
    for at, (start, end) in enumerate(itertools.pairwise(offsets)):
        out[at] = combine(data[start:end].astype(np.float64), axis=0, initial=identity if initial is None else initial)
        if mode == "mean":
            out[at] /= end - start if end > start else np.nan if initial is None else 1
    return out


class SegmentContract:
    """A test case adds `upload` and `download`, which convert from and to NumPy."""

    LONGEST = 20_000

    def tearDown(self):
        dynpar_sparse.synchronize()

    def reduce(self, data, mode="sum", **options):
        for name in {"lengths", "offsets", "index"} & set(options):
            options[name] = self.upload(np.asarray(options[name]))
        return self.download(segment_reduce(self.upload(np.asarray(data)), mode, **options))

    def test_every_mode_type_and_shape_matches_numpy(self):
        cases = itertools.product(MODES, (np.float16, np.float32, np.float64), SHAPES)
        for seed, (mode, dtype, shape) in enumerate(cases):
            random = np.random.default_rng(seed)
            lengths = ragged_lengths(random, self.LONGEST // (1 + np.prod(shape, dtype=int) // 16))
            offsets, integer = np.cumsum([0, *lengths]), random.choice([np.int32, np.int64])
            options = {"initial": random.choice([None, -0.5, 1.5])}
            if random.random() < 0.5:
                options["lengths"], rows = lengths.astype(integer), offsets[-1]
            else:
                offsets += 3
                options["offsets"], rows = offsets.astype(integer), offsets[-1] + 5
            data = gathered = values_for(random, mode, (rows, *shape)).astype(dtype)
            if random.random() < 0.5:
                options["index"] = random.integers(0, 50, rows).astype(random.choice([np.int32, np.int64]))
                data, gathered = data[:50], data[options["index"]]
            with self.subTest(seed=seed, mode=mode, dtype=dtype.__name__, shape=shape):
                found = self.reduce(data, mode, **options)
                self.assertEqual(found.dtype, dtype)
                expected = expected_result(gathered, mode, offsets, options["initial"]).astype(dtype)
                assert_allclose(found, expected, rtol=np.finfo(dtype).eps * (mode == "mean"))

    def test_every_float16_comes_back_as_it_went_in(self):
        numbers = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
        for data in (numbers, numbers.reshape(-1, 8)):
            assert_array_equal(self.reduce(data, "max", offsets=np.arange(len(data) + 1)), data)

    def test_nans_and_infinities_pass_through(self):
        data = np.array([1, np.nan, 2, np.inf, 3, -np.inf, np.inf, -np.inf], np.float32)
        for mode in MODES:
            with self.subTest(mode), np.errstate(invalid="ignore"):
                expected = expected_result(data, mode, [0, 3, 5, 6, 8])
                assert_array_equal(self.reduce(data, mode, lengths=[3, 2, 1, 2]), expected)

    def test_empty_arrays_are_taken(self):
        none = np.zeros(0, np.int64)
        self.assertEqual(self.reduce(np.zeros((0, 3)), lengths=none).shape, (0, 3))
        self.assertEqual(self.reduce(np.zeros((4, 0)), lengths=[1, 3]).shape, (2, 0))
        self.assertEqual(self.reduce(np.zeros(0), "prod", lengths=[0, 0]).tolist(), [1, 1])
        self.assertEqual(self.reduce(np.ones(2), lengths=[0], index=none).tolist(), [0])

    def test_views_are_taken(self):
        host = np.arange(81, dtype=np.float32)
        flat, offsets = self.upload(host), self.upload(np.array([0, 9, 3, 9, 10]))
        # The first starts 4 bytes past a multiple of 16.
        for view in (lambda array: array[1:].reshape(10, 8), lambda array: array[:80].reshape(8, 10).T):
            found = segment_reduce(view(flat), "sum", offsets=offsets[::2])
            assert_array_equal(self.download(found), expected_result(view(host), "sum", [0, 3, 10]))

    def test_wrong_offsets_lengths_and_indices_are_errors(self):
        for message, options in [
            *[("offsets must not", {"offsets": wrong}) for wrong in ([0, 3, 2], [0, 5], [-1, 2], [0, 2**32 + 1])],
            ("offsets must not", {"offsets": np.array([0, -1], np.int32)}),
            ("offsets must not", {"offsets": [0, 3], "index": [0, 0]}),
            *[("add up", {"lengths": wrong}) for wrong in ([1, 2], [3, 2], [5, -1], [2**63 - 1, 2**63 - 1, 6])],
            *[("an index is", {"lengths": [2], "index": [0, wrong]}) for wrong in (4, -1, 2**32)],
        ]:
            with self.subTest(str(options)):
                with self.assertRaisesRegex(DynparError, message):
                    self.reduce(np.ones(4), **options)
                self.assertEqual(self.reduce(np.ones(4), lengths=[1, 3]).tolist(), [1, 3])

    def test_an_error_stays_with_its_own_thread(self):
        def fails(last):
            try:
                self.reduce(np.ones(4), lengths=[1, last])
            except DynparError:
                return True
            return False

        with ThreadPoolExecutor(3) as pool:
            self.assertEqual(list(pool.map(fails, [3, 3, 2] * 200)), [False, False, True] * 200)

    def test_wrong_arguments_are_refused(self):
        for error, message, data, options in [
            (TypeError, "`data` must have dtype float32 or", [1], {"lengths": [1]}),
            (TypeError, "`lengths` must have dtype int32 or int64", [1.0], {"lengths": [1.0]}),
            (ValueError, "`offsets` must have one dimension", [1.0], {"offsets": [[0, 1]]}),
            (ValueError, "`offsets` is empty", [1.0], {"offsets": np.zeros(0, np.int32)}),
            (ValueError, "`lengths` is empty", [1.0], {"lengths": np.zeros(0, np.int32)}),
            (ValueError, "give `lengths` or `offsets`", [1.0], {}),
            (ValueError, "`indices` is not supported", [1.0], {"lengths": [1], "indices": [0]}),
            (ValueError, "first axis", [[1.0]], {"lengths": [1], "axis": 1}),
            (ValueError, "must be sum, mean", [1.0], {"lengths": [1], "mode": "median"}),
        ]:
            with self.subTest(message), self.assertRaisesRegex(error, message):
                self.reduce(data, **options)
