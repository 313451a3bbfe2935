"""Run the benchmarks: `python -m benchmarks [SECTION ...] [--write]`."""

import argparse
import importlib
import os
import re
from pathlib import Path

# Before any BLAS loads: left to itself, the one in faiss's wheel can pick a kernel that is three times slower.
_CPU_INFO = Path("/proc/cpuinfo")
_CPU = _CPU_INFO.read_text() if _CPU_INFO.exists() else ""
if "avx2" in _CPU:
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX" if "avx512f" in _CPU else "Haswell"
    os.environ.pop("OPENBLAS_L2_SIZE", None)

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def _module(name):
    return importlib.import_module(f"benchmarks.{name}")


SECTIONS = {
    "wide": lambda: _module("search").races(_module("search").WIDE),
    "narrow": lambda: _module("search").races(_module("search").NARROW),
    "hostile": lambda: _module("search").races(_module("search").HOSTILE),
    "planner": lambda: _module("search").planner(),
    "memory": lambda: _module("search").memory(),
    "dropin": lambda: _module("dropin").report(),
    "models": lambda: _module("models").report(),
    "tuning": lambda: _module("models").speed(),
    "tables": lambda: _module("tables").report(),
}


def main():
    parser = argparse.ArgumentParser(description="Time voisin beside its peers, and check that they agree.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--write", action="store_true", help="put the tables into docs/benchmarks.md")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    for name in arguments.sections or SECTIONS:
        text = SECTIONS[name]()
        print(f"{name}\n\n{text}\n", flush=True)
        if arguments.write:
            before, _, after = re.split(rf"(?s)(?<=<!-- {name} -->\n)(.*)(?=<!-- /{name} -->)", PAGE.read_text())
            PAGE.write_text(f"{before}{text}\n{after}")


main()
