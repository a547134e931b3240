"""What the benchmarks share: a loopback server, a throwaway user, and two ways to time."""

import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
CUDAUP = CHECKOUT / "target/release/cudaup"
DATA = Path(os.environ.get("CUDAUP_TEST_DATA", "/var/tmp/cudaup-tests"))

Command = list[str | Path]
Environment = dict[str, str]

CAP = "limit_rate 12500000;"
LINKS = {
    "loopback": "",
    "100 Mbit/s": CAP,
    "100 Mbit/s, 100 ms": CAP + " location / { auth_request /wait; } location = /wait { echo_sleep 0.1; }",
}
# Each race's title, and each entrant's seconds.
RESULTS: dict[str, dict[str, float]] = {}


def run(command: Command, environment: Environment | None = None, cwd: Path | None = None) -> str:
    done = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    return done.stdout


@contextlib.contextmanager
def nginx(root: Path, work: Path, link: str = "loopback") -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    temporary = "client_body proxy fastcgi uwsgi scgi".split()
    (work / "nginx.conf").write_text(
        f"load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;\n"
        f"daemon off; master_process off; pid {work}/nginx.pid; events {{}}\n"
        f"http {{ access_log off; log_not_found off; sendfile on; {''.join(f'{t}_temp_path {work}; ' for t in temporary)}\n"
        f"server {{ listen 127.0.0.1:{port}; root {root}; autoindex on; {LINKS[link]} }} }}"
    )
    server = subprocess.Popen(["nginx", "-e", "stderr", "-c", work / "nginx.conf"])
    try:
        time.sleep(0.5)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def user(work: Path, mirror: str) -> Environment:
    return {"HOME": str(work / "user"), "PATH": os.environ["PATH"], "CUDAUP_NVIDIA_MIRROR": mirror}


def race(title: str, entrants: dict[str, Command], environment: Environment, rounds: int) -> None:
    """Runs each entrant in turn, in an empty HOME, and prints the medians."""
    home = Path(environment["HOME"])
    seconds: dict[str, list[float]] = {name: [] for name in entrants}
    peak = dict.fromkeys(entrants, 0)
    for _ in range(rounds):
        for name, command in entrants.items():
            shutil.rmtree(home, ignore_errors=True)
            home.mkdir(parents=True)
            os.sync()
            start = time.perf_counter()
            run(["/usr/bin/time", "-f", "%M", "-o", home / "peak", *command], environment, home)
            seconds[name].append(time.perf_counter() - start)
            peak[name] = max(peak[name], int((home / "peak").read_text()))
    print(f"\n{title}")
    RESULTS[title] = {name: statistics.median(times) for name, times in seconds.items()}
    ours = RESULTS[title]["cudaup"]
    for name, times in seconds.items():
        median = statistics.median(times)
        print(f"  {name:24} {median:6.2f} s  {median / ours:5.2f}x  {peak[name] * 1024 / 1e6:4.0f} MB", flush=True)


def latencies(commands: dict[str, Command], environment: Environment, cwd: Path, rounds: int) -> dict[str, float]:
    """Median milliseconds of each command, taking turns so that drift hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    report = cwd / "times.json"
    named = [word for name, command in commands.items() for word in ("-n", name, " ".join(map(str, command)))]
    for _ in range(rounds * 4):
        run(["hyperfine", "-N", "-w", "10", "-r", "100", "--export-json", report, *named], environment, cwd)
        for result in json.loads(report.read_text())["results"]:
            times[result["command"]] += result["times"]
    return {name: statistics.median(found) * 1000 for name, found in times.items()}


def conda_tool(name: str, spec: str) -> Path:
    program = DATA / "tools" / name / "bin" / name
    if not program.exists():
        run(["micromamba", "create", "-y", "-c", "conda-forge", "-r", DATA / "mamba", "-p", program.parents[1], spec])
    return program
