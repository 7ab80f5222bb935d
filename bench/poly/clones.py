"""Reads problems from the git clones in the folder FORTDIFF_CLONES, each at OWNER+NAME/repo."""

import io
import os
import re
import subprocess
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from driver import ask
from notation import Access, Problem


@contextmanager
def checkout(name: str, commit: str, paths: str) -> Iterator[Path]:
    clone = Path(os.environ["FORTDIFF_CLONES"], name, "repo")
    archive = subprocess.check_output(["git", "-C", clone, "archive", commit, "--", paths])
    with TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, [member for member in files if member.isfile()], filter="data")
        yield Path(folder)


def extract(path: Path, region: str) -> list[Problem | None]:
    return [found and [Access(**access) for access in found] for found in ask("extract", str(path), region)]


def polybench() -> list[list[Problem | None]]:
    """For each kernel, a problem for each variable. `None` is one that is not affine."""
    kernels = []
    with checkout("MatthiasJReisinger+PolyBenchC-4.2.1", "3e87254", "*.[ch]") as root:
        for path in sorted(root.rglob("*.c")):
            if path.stem != path.parent.name:
                continue
            text = subprocess.check_output(["gcc", "-E", "-P", "-I", root / "utilities", path], text=True)
            [kernel] = re.findall(r"void\s+kernel_.*?#pragma endscop", text, re.DOTALL)
            path.write_text(re.sub(r"#pragma \w+", "", kernel) + "}\n")
            kernels.append(extract(path, "procedure"))
    return kernels


def scale() -> list[list[Problem | None]]:
    """For each file of the library, a problem for each variable of each loop nest."""
    with checkout("scale-met+scale", "ddc1e1d2", "scalelib/src/*.F90") as root:
        return [extract(path, "outermost_loop") for path in sorted(root.rglob("*.F90"))]


def isl_flow_tests() -> dict[str, tuple[str, str]]:
    """The input and the expected output of each test."""
    with checkout("Meinersbur+isl", "99a07a0", "test_inputs/flow") as root:
        paths = sorted(root.rglob("*.ai"))
        return {path.stem: (path.read_text(), path.with_suffix(".flow").read_text()) for path in paths}
