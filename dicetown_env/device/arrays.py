"""Where arrays live: on the host as NumPy's, or on a device as PyTorch's tensors.

PyTorch has no records, and few operations on uint64. So in a tensor a record is a row of bytes,
and a uint64 is the int64 with the same bits.
"""

import sys
import threading
import weakref
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import Any

import numpy as np

from dicetown_env.compiler import Array, aligned_zeros, records
from dicetown_env.device.driver import Gpu
from dicetown_env.errors import InputError, needs_extra


class Device:
    """The host. Code that makes its arrays with these methods works on any device."""

    name: Any = None  # A `torch.device`.
    xp: Any = np  # `numpy` or `torch`, for the functions that they share.
    copy: Callable[[Any], Array] = staticmethod(np.ndarray.copy)

    @cached_property
    def gpu(self) -> Gpu | None:
        """Only kernels need it, so tensors can be moved from a GPU that cannot run them."""
        return Gpu(self.name) if self.name and self.name.type == "cuda" else None

    def zeros(self, shape: Any, dtype: Any, aligned: bool = False) -> Array:
        """`dtype` is NumPy's. If `aligned`, they start on a cache line, and may be records."""
        if not aligned:
            return np.zeros(shape, dtype)
        return records(aligned_zeros(shape, dtype), np.dtype(dtype))

    def empty(self, shape: Any, dtype: Any) -> Array:
        return np.empty(shape, dtype)

    def full(self, shape: Any, number: int) -> Array:
        array = self.empty(shape, np.int64)
        array[:] = number
        return array

    def arange(self, count: int) -> Array:
        return self.xp.arange(count, device=self.name)

    def put(self, values: Any, dtype: Any = None) -> Array:
        """An array or tensor from anywhere, fit for a kernel here, and copied only if need be."""
        array = np.asarray(values if type(values) is np.ndarray else to_host(values), dtype, "C")
        return array if array.flags.carray else array.copy()

    def constant(self, array: Array) -> Array:
        """`put`, for a NumPy array that never changes. It is moved only once."""
        return array

    def take(self, array: Any, rows: Array, out: Any = None) -> Array:
        """`array[rows]` but quicker, for rows that are in range and not negative."""
        return array.take(rows, 0, out, "clip")  # In any other mode, NumPy fills `out` twice.

    def repeat(self, array: Any, counts: Array) -> Array:
        return array.repeat(counts)

    def indices(self, mask: Any) -> Array:
        """Where an array of one dimension is true."""
        return mask.nonzero()[0]

    def distinct(self, array: Any) -> set[int]:
        return set(array.ravel().tolist())

    def field(self, array: Any, dtype: Any, *names: str) -> Array:
        """A view of one field of records of `dtype`, or of a field of that."""
        for name in names:
            array = array[name]
        return array

    def __reduce__(self) -> tuple[Any, ...]:
        return find_device, (self.name,)


class _Tensors(Device):
    def __init__(self, name: Any) -> None:
        self.name, self.xp = name, sys.modules["torch"]
        self.copy = self.xp.clone
        self._constants: dict[int, Array] = {}

    def zeros(self, shape: Any, dtype: Any, aligned: bool = False) -> Array:
        tensor: Any = self.empty(shape, dtype)
        return tensor.zero_()

    def empty(self, shape: Any, dtype: Any) -> Array:
        shape = shape if isinstance(shape, tuple) else (shape,)
        if getattr(dtype, "names", None):
            shape = (*shape, dtype.itemsize)
        try:
            with self.xp.inference_mode(False):  # Or it could not be written outside that mode.
                return self.xp.empty(shape, dtype=element_for(dtype), device=self.name)
        except self.xp.OutOfMemoryError as error:
            raise InputError(
                f"{self.name} has too little memory: use fewer games at once. {error}"
            ) from None

    def put(self, values: Any, dtype: Any = None) -> Array:
        if not _is_tensor(values):
            array = HOST.put(values, dtype)
            values = self.xp.tensor(array[..., None].view(np.uint8) if array.dtype.names else array)
        if values.dtype == self.xp.uint64:
            values = values.view(self.xp.int64)
        element = values.dtype if dtype is None else element_for(dtype)
        return values.detach().to(self.name, element).contiguous()

    def constant(self, array: Array) -> Array:
        if id(array) not in self._constants:
            self._constants[id(array)] = self.put(array, array.dtype)
            weakref.finalize(array, self._constants.pop, id(array), None)
        return self._constants[id(array)]

    def take(self, array: Any, rows: Array, out: Any = None) -> Array:
        return self.xp.index_select(array, 0, rows, out=out)

    def repeat(self, array: Any, counts: Array) -> Array:
        return array.repeat_interleave(counts)

    def indices(self, mask: Any) -> Array:
        return mask.nonzero().flatten()

    def distinct(self, array: Any) -> set[int]:
        return set(array.unique().tolist())

    def field(self, array: Any, dtype: Any, *names: str) -> Array:
        for name in names:
            dtype, start = dtype.fields[name]
            array = array[:, start : start + dtype.itemsize]
        return array.view(element_for(dtype.base)).view(len(array), *dtype.shape)


@cache
def element_for(dtype: Any) -> Any:
    """PyTorch's dtype for one of NumPy's, or of its own."""
    if isinstance(dtype, sys.modules["torch"].dtype):
        return dtype
    name = "uint8" if np.dtype(dtype).names else np.dtype(dtype).name.replace("uint64", "int64")
    return getattr(sys.modules["torch"], name)


HOST = Device()
_tensors_on = cache(_Tensors)


def find_device(name: Any) -> Device:
    """The device that a user names: None for the host, or `cpu`, `cuda` or `cuda:1`."""
    if name is None:
        return HOST
    with needs_extra("cuda"):
        import torch

    kind, colon, number = str(name).strip().lower().partition(":")
    if kind not in ("cpu", "cuda") or (colon and not number.isdecimal()):
        raise InputError(f"games run on the device cpu, cuda or cuda:N, not {str(name)[:40]!r}")
    if kind == "cpu":
        return _tensors_on(torch.device("cpu"))
    try:
        torch.cuda.init()
        index, count = int(number or torch.cuda.current_device()), torch.cuda.device_count()
        if index >= count:
            raise InputError(f"there is no device {name}: the last GPU is cuda:{count - 1}")
        # Only a kernel shows that the card is free, and that this PyTorch was built for it.
        return _tensors_on(torch.ones(1, device=f"cuda:{index}").device)
    except (AssertionError, RuntimeError) as error:  # Or there is no GPU, or too old a driver.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"device {name} needs an NVIDIA GPU that PyTorch can use: {cause}"
        ) from None


def _is_tensor(values: Any) -> bool:
    if type(values) is np.ndarray or "torch" not in sys.modules:
        return False
    return isinstance(values, sys.modules["torch"].Tensor)


def device_of(values: Any) -> Device:
    """Where to work on `values`: the host, unless they are a tensor on a CPU or an NVIDIA GPU."""
    if type(values) is np.ndarray or not _is_tensor(values):
        return HOST
    return _tensors_on(values.device) if values.is_cpu or values.is_cuda else HOST


def to_host(values: Any) -> Any:
    """A tensor's copy as a NumPy array. Anything else is left as it is."""
    if not _is_tensor(values):
        return values
    copy = values.detach().to("cpu", copy=True)
    lacking = copy.dtype == sys.modules["torch"].bfloat16  # NumPy has none, and autocast gives it.
    return (copy.float() if lacking else copy).numpy()


def kind_of(array: Any) -> str:
    """NumPy's letter for the elements of an array or tensor: `b`, `i`, `u`, `f` and so on."""
    if isinstance(array, np.ndarray):
        return array.dtype.kind
    if array.is_floating_point() or array.is_complex():
        return "f"
    return "b" if array.dtype == sys.modules["torch"].bool else "i" if array.is_signed() else "u"


_checked: set[tuple[Device, str]] = set()
_checking = threading.RLock()


def check_once(
    device: Device,
    what: str,
    results: Callable[[Device], Iterable[Array]],
    agree: Callable[[Array, Array], Any] = np.array_equal,
) -> None:
    """Raise unless `results(device)` agree with the host's. Each process checks for itself."""
    if device is HOST:
        return
    with _checking:
        if (device, what) in _checked:
            return
        _checked.add((device, what))  # At once, as `results` uses the code that called this.
        try:
            for found, expected in zip(results(device), results(HOST), strict=True):
                if not agree(to_host(found), expected):
                    raise RuntimeError(
                        f"{what} on {device.name} differ from the host's, so that device cannot "
                        "be trusted: please report this, with the GPU and its driver's version"
                    )
        except BaseException:
            _checked.remove((device, what))
            raise
