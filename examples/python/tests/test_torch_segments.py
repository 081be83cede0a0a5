"""`segment_reduce` on tensors, against PyTorch's own."""

import contextlib
import itertools
import subprocess
import sys
import unittest
from pathlib import Path

import dynpar_sparse
import numpy as np
from contract import skip
from dynpar_sparse import DynparError, segment_reduce
from segment_contract import MODES, SHAPES, SegmentContract, ragged_lengths

try:
    import torch
except ImportError:
    torch = None
else:
    from dynpar_sparse import _torch_segments
    from torch.testing import assert_close


@contextlib.contextmanager
def deterministic(is_on=True):
    torch.use_deterministic_algorithms(is_on)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def value_and_gradient(function, data, upstream):
    data = data.detach().requires_grad_()
    out = function(data)
    return out.detach(), *torch.autograd.grad(out, data, upstream.to(out.dtype))


class TestOnCpu(SegmentContract, unittest.TestCase):
    DEVICE, LONGEST = "cpu", 5000

    @classmethod
    def setUpClass(cls):
        if torch is None:
            skip("needs PyTorch")

    def setUp(self):
        torch.manual_seed(0)

    def upload(self, array):
        return torch.from_numpy(np.array(array)).to(self.DEVICE)

    def download(self, tensor):
        return tensor.cpu().numpy()

    def small_case(self, is_gathered):
        data = torch.rand(9, 4, dtype=torch.float64, device=self.DEVICE) + 0.5
        index = self.upload([8, 0, 3, 3, 1, 7, 2, 8, 5]) if is_gathered else None
        return data.requires_grad_(), self.upload([1, 3, 3, 8]), index

    def test_values_and_gradients_match_pytorchs(self):
        dtypes = (torch.float64, torch.float32, torch.float16, torch.bfloat16)
        for seed, case in enumerate(itertools.product(MODES, dtypes, SHAPES, (False, True))):
            with self.subTest(seed=seed, case=str(case)):
                self.compare(np.random.default_rng(seed), *case)

    def compare(self, random, mode, dtype, shape, is_gathered):
        lengths = ragged_lengths(random, self.LONGEST // (1 + np.prod(shape, dtype=int) // 4))
        rows, integer = lengths.sum(), random.choice([np.int32, np.int64])
        options = {"initial": random.choice([None, 0.5, 2.0])}
        if random.random() < 0.5:
            options["lengths"] = self.upload(lengths.astype(integer))
        else:
            options["offsets"], rows = self.upload(np.cumsum([2, *lengths]).astype(integer)), rows + 5
        index = self.upload(random.integers(0, 500, rows).astype(integer)) if is_gathered else None
        numbers = random.normal(size=(500 if is_gathered else rows, *shape))
        if mode == "prod":
            # Near 1 in size, so that long products stay in range.
            numbers = np.sign(numbers) * np.exp(random.normal(0, 0.004, numbers.shape))
            numbers[random.random(numbers.shape) < 0.01] = 0
        data = self.upload(numbers).to(dtype)
        # PyTorch divides only a positive gradient among equal extremes.
        upstream = self.upload(random.uniform(0.5, 1, (len(lengths), *shape))).to(dtype)

        def theirs(data):
            return torch.segment_reduce(data if index is None else data[index.cpu().long()], mode, **on_cpu)

        # PyTorch rounds every partial result to the data's type, so its float64 result is the reference.
        on_cpu = {name: value.cpu() if torch.is_tensor(value) else value for name, value in options.items()}
        expected = value_and_gradient(theirs, data.cpu().double(), upstream.cpu())
        with deterministic(random.random() < 0.3):
            found = value_and_gradient(lambda x: segment_reduce(x, mode, index=index, **options), data, upstream)
        tolerance = {torch.float64: 1e-11, torch.float32: 1e-4}.get(dtype, 2 * torch.finfo(dtype).eps)
        for ours, exact in zip(found, expected, strict=True):
            self.assertEqual(ours.dtype, dtype)
            # Terms of either sign cancel in sums, and in the gradient of a gathered product.
            floor = tolerance * (4 if mode == "prod" and is_gathered else 0.1 if mode == "sum" else 0.001)
            assert_close(ours.cpu().double(), exact, rtol=tolerance, atol=floor, equal_nan=True)

    def test_equal_extremes_share_a_gradient_of_either_sign(self):
        data, lengths = self.upload([2.0, 1, 2, 5, 5]), self.upload([3, 2])
        _, grad = value_and_gradient(lambda x: segment_reduce(x, "max", lengths=lengths), data, self.upload([-4.0, 6]))
        self.assertEqual(grad.tolist(), [-2, 0, -2, 3, 3])

    def test_a_long_float16_segment_has_a_mean_and_a_gradient(self):
        data, lengths = torch.ones(1 << 17, dtype=torch.float16, device=self.DEVICE), self.upload([1 << 17])
        for mode in ("mean", "max"):
            out, grad = value_and_gradient(
                lambda x, mode=mode: segment_reduce(x, mode, lengths=lengths), data, self.upload([1024.0])
            )
            self.assertEqual((out.item(), grad.unique().tolist()), (1, [2**-7]))

    def test_second_derivatives_are_right_or_refused(self):
        for mode, is_gathered in itertools.product(MODES, (False, True)):
            data, offsets, index = self.small_case(is_gathered)

            def squares(data, mode=mode, offsets=offsets, index=index):
                return segment_reduce(data, mode, offsets=offsets, index=index, initial=1) ** 2

            refusal = self.assertRaisesRegex(RuntimeError, "no second derivative")
            with self.subTest(mode), refusal if mode == "prod" else contextlib.nullcontext():
                self.assertTrue(torch.autograd.gradgradcheck(squares, data, fast_mode=True))

    def test_a_forward_mode_derivative_is_refused(self):
        data, offsets, _ = self.small_case(is_gathered=False)
        with self.assertRaisesRegex(ValueError, "no forward-mode derivative"):
            torch.func.jvp(lambda x: segment_reduce(x, "sum", offsets=offsets), (data,), (data,))

    def test_arrays_on_another_device_are_refused(self):
        data, offsets, _ = self.small_case(is_gathered=False)
        for name in ("lengths", "offsets"):
            with self.assertRaisesRegex(ValueError, f"`{name}` is on the device meta"):
                segment_reduce(data, "sum", **{name: offsets.to("meta")})

    def test_the_operators_pass_opcheck(self):
        for mode, is_gathered in itertools.product(MODES, (False, True)):
            data, offsets, index = self.small_case(is_gathered)
            with self.subTest(mode):
                torch.library.opcheck(_torch_segments.reduce, (data, mode, offsets, index, 1.0, False, True))
        torch.library.opcheck(_torch_segments.spread, (data[:3].detach().requires_grad_(), offsets, 9))

    def test_it_compiles_into_one_graph_with_its_gradient(self):
        def pooled(data, lengths, index):
            return sum(segment_reduce(data * 2, mode, lengths=lengths, index=index) for mode in ("mean", "max"))

        compiled = torch.compile(pooled, fullgraph=True, dynamic=True, backend=self.COMPILER)
        for lengths in ([4, 2, 3], [1, 1, 2, 1, 4]):
            data, _, index = self.small_case(is_gathered=True)
            upstream, lengths = torch.rand(len(lengths), 4, device=self.DEVICE), self.upload(lengths)
            found, expected = (
                value_and_gradient(lambda x, f=f, n=lengths, i=index: f(x, n, i), data, upstream)
                for f in (compiled, pooled)
            )
            assert_close(found, expected)

    COMPILER = "aot_eager"

    def test_a_deterministic_sum_ignores_the_order_of_its_terms(self):
        data = torch.randn(8 * self.LONGEST, 4, device=self.DEVICE) * 1000
        orders = [torch.randperm(len(data), device=self.DEVICE) for _ in range(5)]

        def distinct_sums():
            sums = (segment_reduce(data, "sum", lengths=self.upload([len(data)]), index=order) for order in orders)
            return len({tuple(total[0].tolist()) for total in sums})

        self.assertGreater(distinct_sums(), 1)
        with deterministic():
            self.assertEqual(distinct_sums(), 1)

    def test_two_ranks_train_to_the_weights_of_one(self):
        script = Path(__file__).parents[1] / "scripts" / "train_distributed.py"
        printed = subprocess.check_output([sys.executable, script, "--device", self.DEVICE], text=True, timeout=150)
        self.assertIn("two ranks end with the weights of one", printed)


class TestOnGpu(TestOnCpu):
    DEVICE, LONGEST, COMPILER = "cuda", 20_000, "inductor"

    @classmethod
    def setUpClass(cls):
        if torch is None or not torch.cuda.is_available():
            skip("needs PyTorch and a GPU")

    def test_skewed_and_equal_lengths_at_scale_match_pytorchs(self):
        random = np.random.default_rng(1)
        skewed = np.minimum(random.pareto(0.9, 200_000), 500_000).astype(np.int64)
        crowded = np.append(np.tile([5000] + [0] * 15, 3000), 2_000_000)
        for lengths, width in itertools.product((skewed, crowded, np.full(20_000, 300), [3_000_000]), (1, 5, 64)):
            lengths = self.upload(lengths)
            data = torch.randint(-3, 4, (int(lengths.sum()), width), device="cuda", dtype=torch.float32)
            owners = torch.repeat_interleave(lengths)
            expected = data.new_zeros(len(lengths), width).index_add_(0, owners, data)
            out, grad = value_and_gradient(lambda x, n=lengths: segment_reduce(x, "sum", lengths=n), data, expected)
            self.assertTrue(torch.equal(out, expected) and torch.equal(grad, expected[owners]))

    def test_a_deterministic_product_is_the_same_in_every_run(self):
        data, lengths = torch.randn(2_000_000, device="cuda").mul(1e-3).exp(), self.upload([20_000] * 100)
        with deterministic():
            products = {tuple(segment_reduce(data, "prod", lengths=lengths).tolist()) for _ in range(20)}
        self.assertEqual(len(products), 1)

    def test_a_captured_graph_replays_with_new_values_and_lengths(self):
        data, lengths = torch.zeros(60_000, 4, device="cuda"), self.upload([60_000, 0, 0])
        index, upstream = torch.randint(60_000, (60_000,), device="cuda"), torch.ones(3, 4, device="cuda")

        def step():
            return value_and_gradient(lambda x: segment_reduce(x, "sum", lengths=lengths, index=index), data, upstream)

        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            step()
        with torch.cuda.graph(graph):
            captured = step()
        for first in range(0, 60_000, 600):
            data.random_(5), upstream.random_(5), lengths.copy_(self.upload([first, 7, 59_993 - first]))
            graph.replay()
            assert_close(captured, step(), rtol=0, atol=0)

        lengths[2] += 1
        graph.replay()
        self.assertTrue(captured[0][2].isnan().all())
        with self.assertRaisesRegex(DynparError, "must add up"):
            dynpar_sparse.synchronize()


if __name__ == "__main__":
    unittest.main()
