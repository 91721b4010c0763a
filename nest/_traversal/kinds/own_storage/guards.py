"""Running a class's initialisation a second time, without letting it do harm."""

from __future__ import annotations

import _thread
import contextlib
import contextvars
import functools
import io
import operator
import os
import sys
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from nest._base.classes import class_names
from nest._traversal.kinds.attributes import class_attribute
from nest._traversal.kinds.construction import native_base
from nest._traversal.kinds.dependencies import Dependencies
from nest._traversal.kinds.own_storage.inspection import (
    Comparison,
    attributes_of,
    is_array,
    is_atom,
    parts,
)


class SideEffect(BaseException):
    """Says what the initialisation did. It is no `Exception`, which that code might catch."""


_WRITES_FILES = "writes to files or starts a process"
_FILE_EVENTS = frozenset(
    """os.chmod os.link os.mkdir os.remove os.rename os.rmdir os.symlink os.system os.truncate
    shutil.rmtree sqlite3.connect subprocess.Popen tempfile.mkdtemp tempfile.mkstemp
    """.split()  # noqa: SIM905
)
_is_guarded = contextvars.ContextVar("nest is repeating an initialisation", default=False)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if (event == "open" or event in _FILE_EVENTS) and _is_guarded.get():
        is_reading = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if not is_reading and not _is_importing():
            raise SideEffect(_WRITES_FILES)


def _is_importing() -> bool:
    """Tell whether the initialisation is importing a module, which may write its bytecode."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_code is not without_files.__code__:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


@functools.cache
def _watch_files() -> None:
    sys.addaudithook(_audit)  # Python has no way to remove one, so this waits until it is needed.


def _generators() -> Iterator[tuple[Callable[[], Any], Callable[[Any], Any]]]:
    """Yield the getter and setter of the state of each global generator that is loaded."""
    for module, getter, setter in (
        ("random", "getstate", "setstate"),
        ("numpy.random", "get_state", "set_state"),
        ("torch", "get_rng_state", "set_rng_state"),
    ):
        if hasattr(loaded := sys.modules.get(module), setter):
            yield getattr(loaded, getter), getattr(loaded, setter)
    if hasattr(cuda := sys.modules.get("torch.cuda"), "is_initialized") and cuda.is_initialized():  # type: ignore[union-attr]
        yield cuda.get_rng_state_all, cuda.set_rng_state_all  # type: ignore[union-attr]
    # TensorFlow has one only after `set_seed`, and it is private.
    context = getattr(sys.modules.get("tensorflow.python.eager.context"), "_context", None)
    if hasattr(seeds := getattr(context, "_rng", None), "setstate"):
        yield seeds.getstate, seeds.setstate  # type: ignore[union-attr]


def guard_for(code: Dependencies, given: Iterable[Any]) -> Callable[..., Any] | None:
    """Return what to run an initialisation through, or None if it reaches no generator or file."""
    if code.may_draw or any(map(callable, given)):
        return functools.partial(guarded, names_randomness=code.names_randomness)
    return without_files if code.calls_out else None


def guarded(run: Callable[[], Any], names_randomness: bool) -> Any:
    """Return `run()`, or raise `SideEffect` before it writes a file or after undoing its draws."""
    generators = list(_generators())
    before = [get() for get, _ in generators]
    # Another thread's draws look like ours, but would not make a second result differ.
    is_ours = names_randomness or not _thread._count()
    try:
        result = without_files(run)
    finally:
        states = zip(generators, before, strict=True)
        drawn = [(put, old) for (get, put), old in states if not _same_state(old, get())]
        for put, old in drawn if is_ours else ():
            put(old)
    same = Comparison(None, None, if_opaque=True, is_lenient=True).alike
    if drawn and (is_ours or not same(result, without_files(run))):
        raise SideEffect("uses a global random generator")
    return result


def without_files(run: Callable[[], Any]) -> Any:
    """Return `run()`, or raise `SideEffect` before it writes a file."""
    _watch_files()
    token = _is_guarded.set(True)
    try:
        return run()
    finally:
        _is_guarded.reset(token)


def _same_state(a: Any, b: Any) -> bool:
    if type(a) is tuple and type(a[0]) is int:  # That of `random`.
        return bool(a == b)
    if type(a) is tuple and type(a[0]) is str:  # NumPy's.
        return bool(a[2:] == b[2:]) and a[1].tobytes() == b[1].tobytes()
    return Comparison(None, None, is_lenient=True).alike(a, b)


class _ClosedFile:
    """Stands for a file among the children."""

    def __getattr__(self, name: str) -> Any:
        raise SideEffect(_WRITES_FILES)


class _Copy(NamedTuple):
    original: Any
    copy: Any
    before: Any  # the copy's parts, or a tensor's marks


class Copies:
    """Copies for an initialisation to work on, which tell afterwards whether it changed them."""

    def __init__(self, are_writable: bool = False) -> None:
        """Unless they `are_writable`, NumPy's arrays are read-only views, which cost nothing."""
        self._are_writable = are_writable
        self._made: dict[int, _Copy] = {}

    def of(self, value: Any) -> Any:
        if is_atom(value):
            return value
        if id(value) not in self._made:
            copy = self._of_array(value) if is_array(value) else self._of_object(value)
            before = _marks(copy) if is_array(value) else parts(copy) if copy is not value else []
            self._made[id(value)] = _Copy(value, copy, before)
        return self._made[id(value)].copy

    def are_intact(self) -> bool:
        same = Comparison(None, None).alike
        for original, copy, before in self._made.values():
            if copy is original or type(copy) is _ClosedFile:
                continue
            if is_array(copy):
                if _marks(copy) != before or (_may_differ(copy) and not same(original, copy)):
                    return False
            elif type(copy) in (set, bytearray):
                if copy != original:
                    return False
            elif len(now := parts(copy)) != len(before) or any(map(operator.is_not, now, before)):
                return False
        return True

    def _of_array(self, array: Any) -> Any:
        names = class_names(type(array))
        if "torch.Parameter" in names:
            return type(array)(array.detach().clone(), array.requires_grad)
        if "torch.Tensor" in names:
            return array.clone()
        if "numpy.ndarray" in names and not self._are_writable:
            view = array.view()
            view.flags.writeable = False
            return view
        is_immutable = names & {"jax.Array", "jax.Tracer", "jaxlib.ArrayImpl", "numpy.generic"}
        return array if is_immutable or not hasattr(array, "copy") else array.copy()

    def _of_object(self, value: Any) -> Any:
        cls = type(value)
        if cls in (set, bytearray):
            return cls(value)
        if issubclass(cls, io.IOBase):
            return _ClosedFile()
        base = native_base(cls)
        if base is tuple and not cls.__dictoffset__:
            return tuple.__new__(cls, map(self.of, tuple.__iter__(value)))
        if base not in (object, list, dict, OrderedDict, defaultdict, deque) or _is_unique(value):
            return value
        copy = base.__new__(cls)
        self._made[id(value)] = _Copy(value, copy, None)  # It may hold itself.
        if base is deque:
            deque.__init__(copy, map(self.of, deque.__iter__(value)), value.maxlen)
        elif base is list:
            list.extend(copy, map(self.of, list.__iter__(value)))
        elif base is not object:
            if base is defaultdict:
                defaultdict.__init__(copy, value.default_factory)
            for key, item in list(base.items(value)):
                base.__setitem__(copy, key, self.of(item))
        attributes = attributes_of(cls)
        attributes.write(copy, {k: self.of(v) for k, v in attributes.read(value).items()})
        return copy


def _is_unique(value: object) -> bool:
    """Tell whether a copy would not do: of a sentinel, an enum member, a logger or a resource."""
    cls = type(value)
    if native_base(cls) is not object:
        return False
    own = (class_attribute(cls, name) for name in ("__reduce__", "__reduce_ex__"))
    is_named = any(method not in (object.__reduce__, object.__reduce_ex__) for method in own)
    return is_named or hasattr(cls, "__del__") or not attributes_of(cls).read(value)


def _may_differ(copy: Any) -> bool:
    is_read_only = not getattr(getattr(copy, "flags", None), "writeable", True)
    return not is_read_only and getattr(getattr(copy, "device", None), "type", "") != "meta"


def _marks(array: Any) -> tuple[Any, ...]:
    """Return what a write to an array changes even if its values stay."""
    marks = [getattr(array, name, None) for name in ("shape", "requires_grad")]
    with contextlib.suppress(RuntimeError):  # An inference tensor counts no writes.
        marks.append(getattr(array, "_version", None))
    return tuple(marks)
