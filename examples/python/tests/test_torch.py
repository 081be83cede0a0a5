"""PyTorch tensors, through the plain functions and the operators."""

import unittest

import matrices
from contract import Contract, skip
from dynpar_sparse import DynparError, bfs, spmv
from numpy.testing import assert_array_equal

try:
    import torch
except ImportError:
    torch = None
else:
    import dynpar_sparse.torch_ops  # noqa: F401

# About half a second of a GPU's clock.
SLEEP_CYCLES = 10**9


class TestTorch(Contract, unittest.TestCase):
    upload = staticmethod(lambda array: torch.from_numpy(array).cuda())
    download = staticmethod(lambda tensor: tensor.cpu().numpy())

    @classmethod
    def setUpClass(cls):
        if torch is None or not torch.cuda.is_available():
            skip("needs PyTorch and a GPU")
        super().setUpClass()
        size = len(cls.a.x)
        cls.expected = torch.sparse_csr_tensor(*cls.a[:3], size=(size, size)) @ cls.a.x

    def test_spmv_matches_torch_sparse(self):
        for function in (spmv, torch.ops.dynpar.spmv):
            torch.testing.assert_close(function(*self.a), self.expected, rtol=0, atol=0)

    def test_calls_queue_on_the_current_stream(self):
        for ops in (dynpar_sparse, torch.ops.dynpar):
            stream = torch.cuda.Stream()
            # The first round loads kernels and allocates, either of which may wait.
            for cycles in (1, SLEEP_CYCLES):
                late = self.a.map(torch.zeros_like)
                torch.cuda.synchronize()
                with torch.cuda.stream(stream):
                    torch.cuda._sleep(cycles)
                    # A kernel on any other stream would still see zeros.
                    for target, source in zip(late, self.a):
                        target.copy_(source)
                    y, levels = ops.spmv(*late), ops.bfs(late.offsets, late.indices, 0)
                    was_busy = not stream.query()
                    y, levels = self.download(y), self.download(levels)
                assert_array_equal(y, self.download(self.expected))
                assert_array_equal(levels, matrices.levels(self.host, 0))
            self.assertTrue(was_busy, "a call waited for the stream")

    def test_many_calls_on_two_streams_agree(self):
        streams, results = [torch.cuda.Stream(), torch.cuda.Stream()], []
        torch.cuda.synchronize()
        for call in range(200):
            with torch.cuda.stream(streams[call % 2]):
                results.append(spmv(*self.a))
        torch.cuda.synchronize()
        self.assertTrue(all(torch.equal(y, self.expected) for y in results))

    def test_the_operators_pass_opcheck(self):
        torch.library.opcheck(torch.ops.dynpar.spmv.default, tuple(self.a))
        torch.library.opcheck(torch.ops.dynpar.bfs.default, (self.a.offsets, self.a.indices, 0))

    def test_the_operator_compiles_into_one_graph(self):
        def doubled(*a):
            return 2 * torch.ops.dynpar.spmv(*a)

        compiled = torch.compile(doubled, fullgraph=True, backend="aot_eager")
        torch.testing.assert_close(compiled(*self.a), 2 * self.expected, rtol=0, atol=0)

    def test_a_later_call_raises_a_kernel_error(self):
        bfs(self.array([0, 1, 1]), self.array([7]), 0)
        torch.cuda.synchronize()
        with self.assertRaisesRegex(DynparError, r"bfs\.rs"):
            spmv(*self.a)

    def test_other_devices_are_refused(self):
        for function in (spmv, torch.ops.dynpar.spmv):
            with self.assertRaisesRegex(ValueError, "`x` is on the device cpu"):
                function(*self.a._replace(x=self.a.x.cpu()))
        with self.assertRaisesRegex(ValueError, "must be on a CUDA device or the CPU"):
            spmv(*self.a.map(lambda tensor: tensor.to("meta")))

    def test_a_gradient_is_refused(self):
        with self.assertRaisesRegex(ValueError, "requires a gradient"):
            spmv(*self.a._replace(x=self.a.x.clone().requires_grad_()))

    def test_a_captured_graph_replays(self):
        a, graph = self.a._replace(x=self.a.x.clone()), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y, levels = spmv(*a), bfs(a.offsets, a.indices, 0)
        for factor in (2, 4, 8):
            a.x.mul_(2)
            levels.zero_()
            graph.replay()
            self.assertTrue(torch.equal(y, factor * self.expected))
            assert_array_equal(self.download(levels), matrices.levels(self.host, 0))


if __name__ == "__main__":
    unittest.main()
