#!/usr/bin/env python3
"""Adds real conda-forge packages, with all they depend on, to a folder that stands for the channel."""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

KEYS = "name version build build_number depends license sha256 size subdir".split()


def add(channel: Path, specs: list[str], prefix: Path) -> None:
    create = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge", "--prefix"]
    subprocess.run([*create, prefix, *specs], check=True)
    for record in (json.loads(path.read_text()) for path in prefix.glob("conda-meta/*.json")):
        folder = channel / record["subdir"]
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(record["extracted_package_dir"]).with_name(record["fn"]), folder)
        file = folder / "repodata.json"
        index = json.loads(file.read_text()) if file.exists() else {"packages": {}, "packages.conda": {}}
        table = "packages.conda" if record["fn"].endswith(".conda") else "packages"
        index[table][record["fn"]] = {key: record[key] for key in KEYS if key in record}
        file.write_text(json.dumps(index))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("channel", type=Path)
    parser.add_argument("specs", nargs=argparse.REMAINDER, help="for micromamba; skipped if the same were added before")
    arguments = parser.parse_args()
    log, line = arguments.channel / "added.txt", " ".join(arguments.specs)
    if log.exists() and line in log.read_text().splitlines():
        return
    arguments.channel.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.channel.parent) as work:
        add(arguments.channel, arguments.specs, Path(work) / "prefix")
    with log.open("a") as file:
        print(line, file=file)


if __name__ == "__main__":
    main()
