#!/usr/bin/env python3
"""Makes what the suite for Windows needs: the real nvcc in NVIDIA's format, and installers of each era."""

import hashlib
import json
import random
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

Tree = dict[str, bytes]

WHEELS = {"cuda_nvcc": "nvidia-cuda-nvcc==13.0.88", "cuda_cudart": "nvidia-cuda-runtime==13.0.96"}
# Several blocks of a cabinet, each of which refers to the one before.
LIBRARY = random.Random(1).randbytes(20_000) * 10


def make_mirror(redist: Path, work: Path) -> None:
    redist.mkdir(parents=True, exist_ok=True)
    manifest = {}
    for name, wheel in WHEELS.items():
        download = ["download", "--quiet", "--no-deps", "--platform=win_amd64", "--only-binary=:all:"]
        subprocess.run([sys.executable, "-m", "pip", *download, "--dest", work / name, wheel], check=True)
        version = wheel.split("==")[1]
        top = f"{name}-windows-x86_64-{version}-archive"
        archive = redist / f"{top}.zip"
        with zipfile.ZipFile(next((work / name).iterdir())) as source, zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as target:
            for entry in source.namelist():
                if entry.startswith("nvidia/cu13/"):
                    target.writestr(entry.replace("nvidia/cu13", top).replace("x86_64/", "x64/"), source.read(entry))
        data = archive.read_bytes()
        file = {"relative_path": archive.name, "sha256": hashlib.sha256(data).hexdigest(), "size": str(len(data))}
        manifest[name] = {"version": version, "license": "CUDA Toolkit", "windows-x86_64": file}
    (redist / "redistrib_13.0.2.json").write_text(json.dumps(manifest))


def toolkit(banner: str, nvcc: str, cudart: str, cublas: str) -> Tree:
    return {
        f"{nvcc}/bin/nvcc.exe": f"MZ Cuda compilation tools, release {banner}".encode(),
        f"{cudart}/include/cuda.h": b"",
        f"{cudart}/lib/x64/cudart.lib": b"library",
        f"{cublas}/bin/cublas64.dll": LIBRARY,
    }


def plant(folder: Path, tree: Tree) -> None:
    for name, data in tree.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def make_exe(file: Path, tree: Tree, work: Path) -> None:
    others = ["setup.exe", "Display.Driver/bin/nvcuda.dll", "CUDASamples/common/lib/x64/glew.lib", "NVI2/NVI2.dll"]
    plant(work / "tree", tree | dict.fromkeys(others, b"other"))
    # The method that 7-Zip uses for programs at its highest level.
    methods = ["-m0=BCJ2", "-m1=LZMA", "-m2=LZMA", "-m3=LZMA", "-mb0:1", "-mb0s1:2", "-mb0s2:3"]
    subprocess.run(["7z", "a", *methods, work / "a.7z", "."], cwd=work / "tree", check=True, capture_output=True)
    file.write_bytes(b"MZ 7z\xbc\xaf\x27\x1c is what this program looks for".ljust(5000) + (work / "a.7z").read_bytes())


def make_msi(file: Path, tree: Tree, work: Path) -> None:
    plant(work, tree)
    names = iter(range(1000))

    def folder(path: Path) -> str:
        inside = "".join(
            folder(entry) if entry.is_dir() else f'<Component Id="c{(n := next(names))}" Guid="*"><File Id="f{n}" Name="{entry.name}" Source="{entry.relative_to(work)}"/></Component>'
            for entry in sorted(path.iterdir())
        )
        return f'<Directory Id="d{next(names)}" Name="{path.name}">{inside}</Directory>'

    body = folder(work / "CUDA")
    features = "".join(f'<ComponentRef Id="{part.split(chr(34))[0]}"/>' for part in body.split('<Component Id="')[1:])
    (work / "a.wxs").write_text(
        '<Wix xmlns="http://schemas.microsoft.com/wix/2006/wi"><Product Id="*" Name="CUDA" Language="1033" Version="4.1" Manufacturer="Test" '
        'UpgradeCode="11111111-1111-1111-1111-111111111111"><Package Compressed="yes"/><Media Id="1" Cabinet="Data1.cab" EmbedCab="yes"/>'
        f'<Directory Id="TARGETDIR" Name="SourceDir">{body}</Directory><Feature Id="All">{features}</Feature></Product></Wix>'
    )
    subprocess.run(["wixl", "-o", file, "a.wxs"], cwd=work, check=True)


def main() -> None:
    data = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        make_mirror(data / "nvidia/cuda/redist", work)
        make_msi(data / "4.1.msi", toolkit("4.1, V0.2.1221", *["CUDA/v4.1"] * 3), work / "4")
        make_exe(data / "8.0.exe", toolkit("8.0, V8.0.61", *["CUDAToolkit"] * 3), work / "8")
        make_exe(data / "10.2.exe", toolkit("10.2, V10.2.89", "nvcc", "cudart", "cublas") | {"nvcc/bin/nvcc.nvi": b""}, work / "10")
        make_exe(data / "11.2.exe", toolkit("11.2, V11.2.152", "cuda_nvcc/nvcc", "cuda_cudart/cudart", "libcublas/cublas"), work / "11")
    driver = Path(__file__).parent.parent / "cli/driver.c"
    subprocess.run(["x86_64-w64-mingw32-gcc", "-shared", driver, "-o", data / "nvcuda.dll"], check=True)
    (data / "cublas64.dll").write_bytes(LIBRARY)


if __name__ == "__main__":
    main()
