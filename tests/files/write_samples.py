"""Writes `samples/`, and in `expected.json` what Python reads from each. Checks that Python reads `saved/` too.

usage: python tests/files/write_samples.py, with torch, numpy and safetensors installed
"""

import argparse
import collections
import io
import json
import pickle
import shutil
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch

HERE = Path(__file__).parent
SAMPLES = HERE / "samples"
DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32"]
WIDER = {torch.uint16: torch.int32, torch.uint32: torch.int64}

loads: dict[str, object] = {}
refusals: dict[str, dict[str, str]] = {}


def describe_tensor(tensor: torch.Tensor) -> object:
    """The elements are in hexadecimal, row-major, with 16-bit floats as `float32`."""
    tensor = tensor.to(WIDER.get(tensor.dtype, tensor.dtype))
    elements = tensor.detach().float() if tensor.dtype in (torch.float16, torch.bfloat16) else tensor.detach()
    return {
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "shape": list(tensor.shape),
        "stride": list(tensor.stride()) if tensor.numel() else None,
        "requiresGrad": tensor.requires_grad,
        "elements": elements.numpy().tobytes().hex(),
    }


def describe(value: object) -> object:
    """A tag and its content, for what cresset makes of a value."""
    match value:
        case None | bool() | str():
            return ["plain", value]
        case np.generic():
            return describe(value.item())
        case int():
            return ["int", str(value)]
        case float():
            return ["float", json.dumps(value)]
        case bytes() | bytearray():
            return ["bytes", value.hex()]
        case torch.dtype() | torch.device():
            return describe(str(value).removeprefix("torch."))
        case np.ndarray():
            return describe(torch.from_numpy(value.astype(value.dtype.newbyteorder("="), order="K")))
        case torch.Tensor():
            return ["tensor", describe_tensor(value)]
        case list() | tuple() | set():
            return ["list", [describe(item) for item in value]]
        case dict():
            return ["dict", [[str(key), describe(item)] for key, item in value.items()]]
    raise TypeError(type(value))


def written(write: Callable[..., object], *args: object, **options: object) -> bytes:
    """What `write(file, *args, **options)` writes."""
    file = io.BytesIO()
    write(file, *args, **options)
    return file.getvalue()


def torch_file(value: object, legacy: bool = False, protocol: int = 2) -> bytes:
    return written(
        lambda file: torch.save(value, file, pickle_protocol=protocol, _use_new_zipfile_serialization=not legacy)
    )


def good(name: str, contents: bytes, read: Callable[[Path], object]) -> None:
    (SAMPLES / name).write_bytes(contents)
    loads[name] = describe(read(SAMPLES / name))


def bad(name: str, contents: bytes, code: str, message: str) -> None:
    (SAMPLES / name).write_bytes(contents)
    refusals[name] = {"code": code, "message": message}


def torch_load(path: Path) -> object:
    return torch.load(path, weights_only=False)


def rezipped(contents: bytes, change: Callable[[str, bytes], bytes]) -> bytes:
    """The archive as a zip tool would write it again: deflated, with each entry changed."""
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(contents)) as old, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return file.getvalue()


def as_big_endian(name: str, entry: bytes) -> bytes:
    if name.endswith("/byteorder"):
        return b"big"
    return np.frombuffer(entry, np.float32).byteswap().tobytes() if "/data/" in name else entry


def every_dtype() -> dict[str, torch.Tensor]:
    values = torch.arange(-3, 3).view(2, 3)
    tensors = {name: (values * 1.25 if "float" in name else values).to(getattr(torch, name)) for name in DTYPES}
    return tensors | {
        "extremes": torch.tensor([-(2**63), 2**63 - 1]),
        "specials": torch.tensor([float("inf"), -0.0, 1e-40]),
        "température.步数": torch.tensor(7),
        "empty": torch.zeros(0, 3),
    }


def checkpoint() -> dict[str, object]:
    """As an Adam run would leave it. `saved/nested-v1.safetensors` holds the same, so it cannot change."""
    weight, bias = torch.arange(6.0).view(2, 3) / 4, torch.tensor([-1.5, 2.0])
    moments = {at: {"step": torch.tensor(3.0), "exp_avg": value / 8} for at, value in enumerate([weight, bias])}
    group = {"lr": 1e-3, "betas": (0.9, 0.999), "amsgrad": False, "foreach": None, "params": [0, 1]}
    return {
        "model": collections.OrderedDict([("fc.weight", weight), ("fc.bias", bias)]),
        "optimizer": {"state": moments, "param_groups": [group]},
        "epoch": 7,
        "best": [float("inf"), -0.0, 0.1 + 0.2],
        "seed": -(2**62) - 1,
        "note": 'naïve "run"\n',
        "blob": b"\x00\xff",
        "model.fc.bias": torch.tensor([True]),
    }


def torch_samples() -> None:
    base = torch.arange(24.0).view(4, 6)
    views = {"base": base, "t": base.t(), "part": base[1:, ::2], "wide": base[0, :2].expand(3, 2), "none": base[:0]}
    views["channels_last"] = torch.arange(24.0).view(1, 2, 3, 4).contiguous(memory_format=torch.channels_last)
    noted, frozen = torch.ones(2), torch.nn.Parameter(torch.ones(1), requires_grad=False)
    noted.note = frozen.note = "an attribute"
    shared = [1, "two"]
    python = {
        "parameters": [torch.nn.Parameter(torch.ones(2)), frozen, noted, torch.ones(1, requires_grad=True)],
        "ints": [0, 255, 65535, -1, 2**31, -(2**63)],
        "torch": [torch.Size([2, 3]), torch.float16, torch.device("cpu"), torch.device("cuda", 1), torch.__version__],
        "containers": [(), (1,), {3}, collections.Counter(a=2), collections.defaultdict(list, a=[1]), shared, shared],
        "bytes": [b"", b"\x80a", bytearray(), bytearray(b"\xfe")],
        "numpy": [np.float32(0.5), np.int64(-3), np.bool_(True), np.arange(6, dtype=np.int16).reshape(2, 3).T],
        "keys": {1.5: 0, None: 1, (2, 3): 2, "__proto__": 3, "": 4},
    }
    good("dtypes.pt", torch_file(every_dtype()), torch_load)
    good("checkpoint.pt", torch_file(checkpoint()), torch_load)
    good("views.pt", torch_file(views), torch_load)
    good("views-legacy.pt", torch_file(views | {"half": base.half()}, legacy=True), torch_load)
    good("python.pt", torch_file(python), torch_load)
    good("python-protocol-5.pt", torch_file(python, protocol=5), torch_load)
    good("python-legacy-protocol-4.pt", torch_file(python, legacy=True, protocol=4), torch_load)
    channels_first = np.arange(24, dtype=np.uint8).reshape(2, 4, 3).transpose(2, 0, 1)
    good("transposed-protocol-5.pt", torch_file(channels_first, protocol=5), torch_load)
    good("float64.pt", torch_file(torch.tensor([0.1], dtype=torch.float64)), torch_load)
    good("unsigned.pt", torch_file([torch.tensor([2**16 - 1], dtype=dtype) for dtype in WIDER]), torch_load)
    good("big-endian-deflated.pt", rezipped(torch_file(base), as_big_endian), torch_load)


def numpy_samples() -> None:
    grid = np.arange(6).reshape(2, 3)
    arrays = {code: grid.astype(code) for code in ["?", "u1", "i1", "<u2", ">i2", "<u4", ">i8", "<f2", ">f4"]}
    arrays |= {"scalar": np.float32(2.5), "none/at all": np.zeros((0, 2), np.int32)}
    good("fortran.npy", written(np.save, np.asfortranarray(grid, np.float32)), np.load)
    good("version-3.npy", written(np.lib.format.write_array, grid, version=(3, 0)), np.load)
    good("stored.npz", written(np.savez, grid, second=grid.T), lambda path: dict(np.load(path)))
    good("deflated.npz", written(np.savez_compressed, **arrays), lambda path: dict(np.load(path)))


def safetensors_samples() -> None:
    def read_shards(index: Path) -> object:
        files = json.loads(index.read_text())["weight_map"]
        return {name: readers[Path(file).suffix](SAMPLES / file)[name] for name, file in files.items()}

    readers = {".safetensors": safetensors.torch.load_file, ".pt": torch.load}
    tensors = every_dtype() | {"uint32": torch.tensor([2**32 - 1], dtype=torch.uint32)}
    good("dtypes.safetensors", safetensors.torch.save(tensors, {"format": "pt"}), safetensors.torch.load_file)
    good("shard 50%.safetensors", safetensors.torch.save({"tail": torch.ones(2)}), safetensors.torch.load_file)
    files = {
        "int8": "dtypes.safetensors",
        "tail": "shard 50%.safetensors",
        "t": "views.pt",
        "bool": "dtypes.safetensors",
    }
    index = {"metadata": {"total_size": 116}, "weight_map": files}
    good("model.index.json", json.dumps(index, indent=2).encode(), read_shards)


class Printer:
    def __reduce__(self) -> tuple[object, ...]:
        return print, ("the pickle was run",)


class Labelled(torch.Tensor):
    pass


def bad_samples() -> None:
    one, cycle = torch.ones(1), list[object]()
    cycle.append(cycle)
    laughs: list[object] = [0]
    for _ in range(40):
        laughs = [laughs, laughs]
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1234\n"
    bad("empty.pt", b"", "format", "it is empty")
    bad("page.safetensors", b"\n<!DOCTYPE html><title>404</title>", "format", "HTML")
    bad("pointer.safetensors", pointer.encode(), "format", "Git LFS pointer")
    bad("answer.safetensors", b'{"error": "Entry not found"}', "format", "Entry not found")
    bad("picture.png", b"\x89PNG\r\n\x1a\n", "format", 'starts with "\\x89PNG')
    bad("plain.pkl", pickle.dumps({"a": 1}), "format", "a pickle that torch.save did not write")
    bad("module.pt", torch_file(torch.nn.ReLU()), "format", "torch.nn.modules.activation.ReLU")
    bad("module-legacy.pt", torch_file(torch.nn.ReLU(), legacy=True), "format", "torch.nn.modules.activation.ReLU")
    bad("call.pt", torch_file([one, Printer()]), "format", "builtins.print")
    bad("namespace.pt", torch_file({"args": argparse.Namespace(lr=1)}), "format", "argparse.Namespace")
    bad("subclass.pt", torch_file(one.as_subclass(Labelled)), "format", "__main__.Labelled")
    bad("sparse.pt", torch_file(one.to_sparse()), "format", "_rebuild_sparse_tensor")
    bad("cycle.pt", torch_file(cycle), "format", "holds itself")
    bad("laughs.pt", torch_file(laughs), "format", "expands to more values than the limit")
    bad("short-storage.pt", rezipped(torch_file(one), lambda n, e: b"" if "/data/" in n else e), "format", "cut short")
    bad("complex.pt", torch_file(one * 1j), "unsupported", "ComplexFloat")
    bad("negated.pt", torch_file(torch._neg_view(one)), "unsupported", "resolve_neg")
    bad("wide-int.pt", torch_file(2**64), "unsupported", "more than 64 bits")
    bad("objects.npz", written(np.savez, names=np.array([None])), "unsupported", "names.npy: it holds NumPy's |O")
    bad("records.npy", written(np.save, np.zeros(1, [("a", "i4")])), "unsupported", "named fields")
    float8 = safetensors.torch.save({"w": one.to(torch.float8_e4m3fn)})
    bad("float8.safetensors", float8, "unsupported", "the tensor w: it holds F8_E4M3")
    bad("escape.index.json", b'{"weight_map": {"a": "../a.pt"}}', "format", "not the name of a file beside the index")
    bad("stale.index.json", b'{"weight_map": {"a": "views.pt"}}', "format", "the shard views.pt lacks the tensor a")


def check_saved() -> None:
    """The tests hold `save` to these files byte for byte, so what Python makes of them holds for `save`."""
    flat = safetensors.torch.load_file(HERE / "saved/flat.safetensors")
    assert describe(dict(sorted(flat.items()))) == describe(dict(sorted(every_dtype().items())))

    # The layout as docs/files.md gives it.
    def revive(value: object) -> object:
        match value:
            case {"tensor": name}:
                return nested.get_tensor(name)
            case {"float": str(digits)}:
                return float(digits)
            case {"bytes": list(numbers)}:
                return bytes(numbers)
            case {"dict": dict(entries)}:
                return {key: revive(item) for key, item in entries.items()}
            case list():
                return [revive(item) for item in value]
        return value

    with safetensors.safe_open(HERE / "saved/nested-v1.safetensors", "pt") as nested:
        layout = json.loads(nested.metadata()["cresset"])
        assert layout["version"] == 1 and describe(revive(layout["value"])) == describe(checkpoint())


def main() -> None:
    warnings.simplefilter("ignore")
    shutil.rmtree(SAMPLES, ignore_errors=True)
    SAMPLES.mkdir()
    torch_samples()
    numpy_samples()
    safetensors_samples()
    bad_samples()
    expected = json.dumps({"loads": loads, "refusals": refusals}, separators=(",", ":"))
    (HERE / "expected.json").write_text(expected + "\n", newline="\n")
    check_saved()


if __name__ == "__main__":
    main()
