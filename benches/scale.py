"""The usual and ten times the usual. Time and memory should grow no faster than the work."""

import hashlib
import io
import json
import lzma
import os
import random
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from calls import compile_static
from harness import CUDAUP, Command, latencies, nginx, race, run, user


def pack(files: dict[str, bytes]) -> list[bytes]:
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:xz", preset=0) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"top/{name}")
            entry.size, entry.mode = len(data), 0o755
            archive.addfile(entry, io.BytesIO(data))
    return [buffer.getvalue()]


def publish(mirror: Path, release: str, archives: dict[str, Iterable[bytes]]) -> None:
    redist, manifest = mirror / "cuda/redist", {}
    redist.mkdir(parents=True, exist_ok=True)
    for name, pieces in archives.items():
        path, digest = redist / f"{name}-{release}.tar.xz", hashlib.sha256()
        with path.open("wb") as file:
            for piece in pieces:
                file.write(piece)
                digest.update(piece)
        manifest[name] = {"linux-x86_64": {"relative_path": path.name, "sha256": digest.hexdigest(), "size": path.stat().st_size}}
    (redist / f"redistrib_{release}.json").write_text(json.dumps(manifest))


def one_large_file(gigabytes: int) -> Iterator[bytes]:
    """xz streams laid end to end, of noise, so that the archive is as large as its file."""
    entry = tarfile.TarInfo("top/lib/large.so")
    entry.size = gigabytes << 30
    yield lzma.compress(entry.tobuf())
    yield from [lzma.compress(random.randbytes(16 << 20), preset=0)] * (gigabytes * 64)
    yield lzma.compress(bytes(1024))


def calls(work: Path, rounds: int) -> None:
    nvcc = pack({"bin/nvcc": compile_static("int main() { return 0; }", work / "nothing").read_bytes()})
    environment = user(work, str(work / "mirror"))
    for toolkits, overrides, depth in [(5, 100, 5), (50, 1000, 50)]:
        releases = [f"20.{minor}.0" for minor in range(toolkits)]
        for release in releases:
            publish(work / "mirror", release, {"cuda_nvcc": nvcc})
        run([CUDAUP, "install", *releases], environment)
        (work / "user/.cudaup/overrides.tsv").write_text("".join(f"20.1\t{work}/other/{number}\n" for number in range(overrides)))
        deep = work.joinpath("project", *"d" * depth)
        deep.mkdir(parents=True)
        run([CUDAUP, "pin", "20.2"], environment, work / "project")
        commands: dict[str, Command] = {"nvcc": [work / "user/.cudaup/bin/nvcc", "-c a.cu"]}
        commands |= {line: [CUDAUP, line] for line in ["list", "show", "override list"]}
        print(f"\n{toolkits} toolkits, {overrides} overrides, a pin {depth} directories up")
        for name, median in latencies(commands, environment, deep, rounds).items():
            print(f"  {name:24} {median:6.2f} ms")


def installs(work: Path, rounds: int) -> None:
    nvcc = pack({"bin/nvcc": b"#!/bin/sh"})
    cases = {f"{count} files": lambda count=count: pack({f"include/{n // 100}/{n}.h": b"%d" % n for n in range(count)}) for count in [10_000, 100_000]}
    cases |= {f"{size} GiB": lambda size=size: one_large_file(size) for size in [1, 10]}
    for title, make in cases.items():
        publish(work / "mirror", "20.0.0", {"cuda_nvcc": nvcc, "cuda_cudart": make()})
        with nginx(work / "mirror", work) as url:
            race(f"One archive of {title}", {"cudaup": [CUDAUP, "install", "20"]}, user(work, url), 1)


def cores(work: Path, rounds: int) -> None:
    """From a folder, so that no server takes a core. It needs only xz and GNU time."""
    data = b"".join(bytes(random.choices(range(24), k=1 << 20)) for _ in range(16))
    with (large := work / "large.so").open("wb") as file:
        file.writelines([data] * 16)
    run(["tar", "-cf", "a.tar.xz", "-I", "xz -1 -T0", "--transform", "s,^,top/lib/,", large.name], cwd=work)
    publish(work / "mirror", "20.0.0", {"cuda_nvcc": pack({"bin/nvcc": b"#!/bin/sh"}), "cuda_cudart": [(work / "a.tar.xz").read_bytes()]})
    allowed = sorted(os.sched_getaffinity(0))
    for count in (count for count in [1, 2, 4, 8, 16] if count <= len(allowed)):
        confine: Command = ["taskset", "-c", ",".join(map(str, allowed[:count]))]
        entrants = {"cudaup": [*confine, CUDAUP, "install", "20"], "xz -t alone": [*confine, "xz", "-t", f"-T{count}", work / "a.tar.xz"]}
        race(f"256 MiB unpacked, on {count} cores", entrants, user(work, str(work / "mirror")), rounds)
