"""What a launch needs from PyTorch, CuPy or NumPy: addresses, a stream, and new arrays.

None of them is imported here. A caller that has such an array has imported its library already.
"""

import sys
from typing import NamedTuple

_MAX_SIZE = 2**31 - 1


class View(NamedTuple):
    """An array as the native half takes it."""

    address: int
    size: int


class Arrays:
    """The library and the device of one call. A subclass for each library has the rest."""

    def __init__(self, library, array_type, first):
        self.library = library
        self.array_type = array_type
        self.device = self.device_of(first)
        # A caller's temporary must outlive the launch, or the result could get its memory.
        self.borrowed = []

    @staticmethod
    def like(name, array):
        """The library and the device that `array` has, and the call's other arrays must share."""
        for module, type_name, kind in _KINDS:
            library = sys.modules.get(module)
            if library and isinstance(array, array_type := getattr(library, type_name)):
                return kind(library, array_type, array)
        raise TypeError(f"`{name}` must be a PyTorch, CuPy or NumPy array, not {_name(type(array))}")

    def borrow(self, name, array, dtype):
        """Checks that a kernel can take `array` for a slice of `dtype`, and returns its view."""
        self.check_origin(name, array)
        if array.dtype != getattr(self.library, dtype):
            raise TypeError(f"`{name}` must have dtype {dtype}, not {array.dtype}; convert it first")
        if array.ndim != 1:
            raise ValueError(f"`{name}` must have one dimension, not the shape {tuple(array.shape)}")
        return self.borrow_rows(name, array)

    def borrow_rows(self, name, array):
        """The same for any dtype and shape, once `check_origin` has passed."""
        self.check(name, array)
        if array.shape[0] > _MAX_SIZE:
            raise ValueError(f"`{name}` has length {array.shape[0]}, more than int32 can index; split it")
        self.borrowed.append(array)
        return self.view(array)

    def check_origin(self, name, array):
        """Checks that `array` has the library and the device of the first."""
        if not isinstance(array, self.array_type):
            wanted, found = _name(self.array_type), _name(type(array))
            raise TypeError(f"`{name}` must be a {wanted} like the first array, not {found}")
        if (device := self.device_of(array)) != self.device:
            raise ValueError(f"`{name}` is on the device {device}, but the first array on {self.device}")

    def check(self, name, array):
        if not array.flags.c_contiguous:
            raise ValueError(f"`{name}` must be contiguous, not have strides {array.strides}; pass a copy")

    def contiguous(self, array):
        return self.library.ascontiguousarray(array)

    def is_capturing(self):
        return False

    def empty(self, shape, dtype):
        return self.library.empty(shape, dtype=dtype)

    def full(self, size, value, dtype):
        return self.library.full(size, value, dtype=dtype)


class _Torch(Arrays):
    def device_of(self, array):
        return array.device

    def check_origin(self, name, array):
        super().check_origin(name, array)
        # PyTorch would take the result's tangent to be zero.
        if self.library.autograd.forward_ad.unpack_dual(array).tangent is not None:
            raise ValueError(f"`{name}` has a tangent, but this kernel has no forward-mode derivative")

    def check(self, name, array):
        if not (array.is_cuda or array.is_cpu):
            raise ValueError(f"`{name}` must be on a CUDA device or the CPU, not {array.device}")
        if array.layout != self.library.strided or not array.is_contiguous() or array.is_neg():
            raise ValueError(f"`{name}` must be dense and contiguous; pass a copy that is")
        if array.requires_grad and self.library.is_grad_enabled():
            raise ValueError(f"`{name}` requires a gradient, which this kernel lacks; call `.detach()`")

    def view(self, array):
        return View(array.data_ptr(), array.numel())

    def place(self):
        if self.device.type == "cpu":
            return None
        return self.device.index, self.library.cuda.current_stream(self.device.index).cuda_stream

    def contiguous(self, array):
        return array.contiguous()

    def is_capturing(self):
        return self.device.type == "cuda" and self.library.cuda.is_current_stream_capturing()

    def empty(self, shape, dtype):
        return self.library.empty(shape, dtype=getattr(self.library, dtype), device=self.device)

    def full(self, size, value, dtype):
        return self.library.full((size,), value, dtype=getattr(self.library, dtype), device=self.device)


class _CuPy(Arrays):
    def device_of(self, array):
        return array.data.device_id

    def view(self, array):
        return View(array.data.ptr, array.size)

    def place(self):
        cuda = self.library.cuda
        if (current := cuda.runtime.getDevice()) != self.device:
            raise ValueError(
                f"the arrays are on the device {self.device}, but {current} is current; "
                f"call this inside `with cupy.cuda.Device({self.device})`"
            )
        return current, cuda.get_current_stream().ptr

    def is_capturing(self):
        return self.library.cuda.get_current_stream().is_capturing()


class _NumPy(Arrays):
    def device_of(self, array):
        return "cpu"

    def view(self, array):
        return View(array.ctypes.data, array.size)

    def place(self):
        return None


_KINDS = (("torch", "Tensor", _Torch), ("cupy", "ndarray", _CuPy), ("numpy", "ndarray", _NumPy))


def _name(cls):
    return f"{cls.__module__}.{cls.__qualname__}"
