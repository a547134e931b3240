"""What users pay for each call: shims, commands and prompts."""

import json
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from harness import CHECKOUT, CUDAUP, DATA, Command, Environment, latencies, race, run, user

# How each shell loads the hook from FILE, and then runs it as COUNT prompts would.
PROMPTS: dict[str, tuple[Command, str]] = {
    "bash": (["bash", "--norc", "-c"], ". FILE; for ((i = 0; i < COUNT; i++)); do _cudaup_hook; done"),
    "zsh": (["zsh", "-fc"], ". FILE; repeat COUNT _cudaup_hook"),
    "fish": (["fish", "-Nc"], "source FILE; for i in (seq COUNT); _cudaup_hook; end"),
    "powershell": ([DATA / "bin/pwsh", "-nop", "-c"], ". FILE; foreach ($i in 1..COUNT) { _cudaup_hook }"),
    "nushell": ([DATA / "bin/nu", "-nc"], "source FILE; for i in 1..COUNT { _cudaup_hook }"),
}


def pinned_project(work: Path) -> tuple[Environment, Path]:
    """A user with three toolkits, and a directory three levels below a pin."""
    run([CHECKOUT / "tests/real/prepare"])
    environment = user(work, str(DATA / "nvidia"))
    deep = work / "project/a/b/c"
    deep.mkdir(parents=True)
    run([CUDAUP, "pin", "12.4"], environment, work / "project")
    run([CUDAUP, "install", "12.4", "12.9", "13.1", "--profile", "minimal"], environment)
    return environment, deep


def compile_static(source: str, program: Path) -> Path:
    program.unlink(missing_ok=True)
    program.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", "-O2", "-static", "-xc", "-", "-o", program], input=source.encode(), check=True)
    return program


def shims(work: Path, rounds: int) -> None:
    """Both proxies start the same do-nothing tool, with a pin three directories up."""
    environment, deep = pinned_project(work)
    environment["RUSTUP_HOME"] = str(work / "rustup")
    environment["CUDAUP_CONDA_MIRROR"] = str(DATA / "conda")
    run([CUDAUP, "pin", "12.4", "--host-compiler", "gcc-13"], environment, work / "project")
    run([CUDAUP, "lock"], environment, deep)
    run([CUDAUP, "install"], environment, deep)
    nothing = "int main() { return 0; }"
    root = Path(json.loads(run([CUDAUP, "show", "--json"], environment, deep))["root"])
    tool = compile_static(nothing, root / "bin/nvcc-real")
    bare = f'#include <unistd.h>\nint main(int n, char **a, char **e) {{ return execve("{tool}", a, e); }}'

    compile_static(nothing, work / "rust/bin/rustc")
    (work / "rust/lib").mkdir()
    rustup = shutil.which("rustup") or "rustup"
    run([rustup, "toolchain", "link", "nothing", work / "rust"], environment)
    (work / "project/rust-toolchain.toml").write_text('[toolchain]\nchannel = "nothing"\n')

    bin_folder = work / "user/.cudaup/bin"
    commands: dict[str, Command] = {
        "direct": [tool],
        "bare execve": [compile_static(bare, work / "bare")],
        "cudaup": [bin_folder / "nvcc", "-c", "a.cu"],
        "rustup": [Path(rustup).with_name("rustc")],
    }
    medians = latencies(commands, environment, deep, rounds)
    print("\nStarting a tool, with a lock and a private compiler")
    for name, median in medians.items():
        added = median - medians["direct"]
        share = added / (medians["rustup"] - medians["direct"])
        print(f"  {name:24} {median:6.2f} ms  adds {added:5.2f} ms, {share:4.0%} of rustup's")

    lines = ["list", "show", "which nvcc", "env", "compat", "doctor --no-trial", "component list", "install", "completions bash"]
    queries: dict[str, Command] = {line: [bin_folder / "cudaup", line] for line in lines}
    queries["a completion"] = ["env", "CUDAUP_COMPLETE=fish", bin_folder / "cudaup", "-- cudaup install 12"]
    print("\nCommands")
    for name, median in latencies(queries, environment, deep, 1).items():
        print(f"  {name:24} {median:6.2f} ms")


def prompts(work: Path, rounds: int) -> None:
    environment, deep = pinned_project(work)
    print("\nThe hook at an unchanged prompt")
    for name, (shell, script) in PROMPTS.items():
        file = work / "hook.ps1"
        file.write_text(run([CUDAUP, "hook", name], environment))

        def seconds(count: int) -> float:
            start = time.perf_counter()
            run([*shell, script.replace("FILE", str(file)).replace("COUNT", str(count))], environment, deep)
            return time.perf_counter() - start

        each = statistics.median(seconds(1010) - seconds(10) for _ in range(rounds))
        print(f"  {name:24} {each:6.2f} ms")

    run([CUDAUP, "self", "install", "--no-modify-path"], environment)
    print("\nWhat it adds to the start of an interactive shell")
    for name, options, script in [("bash", "--norc -ic", "env.sh"), ("zsh", "-fic", "env.sh"), ("fish", "-Nic", "env.fish")]:
        starts: dict[str, Command] = {"without": [name, options, "true"], "with": [name, options, f"'source ~/.cudaup/shell/{script}'"]}
        medians = latencies(starts, environment, deep, 1)
        print(f"  {name:24} {medians['with'] - medians['without']:6.2f} ms")


def inspect(work: Path, rounds: int) -> None:
    run([CHECKOUT / "tests/real/make_channel.py", DATA / "bench-conda", "cuda-version=12.9", "libcublas"])
    environment, _ = pinned_project(work)
    run([CUDAUP, "component", "add", "cuobjdump", "--toolchain", "12.9"], environment)
    cuobjdump = run([CUDAUP, "which", "+12.9", "cuobjdump"], environment).strip()
    library = max((DATA / "mamba/pkgs").glob("**/libcublas-12.9*/targets/*/lib/libcublasLt.so.*"), key=lambda path: path.lstat().st_size)
    entrants: dict[str, Command] = {"cudaup": [CUDAUP, "inspect", library], "cuobjdump -lelf -lptx": [cuobjdump, "-lelf", "-lptx", library]}
    race(f"Listing the code in a library of {library.stat().st_size / 1e6:.0f} MB", entrants, user(work / "empty", str(work)), rounds)
