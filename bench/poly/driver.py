"""Talks to poly through the `poly-driver` program."""

import json
import os
import subprocess
from functools import cache
from pathlib import Path
from typing import Any


class Unknown(Exception):
    """poly gave no answer, for the reason in the message."""


@cache
def process() -> subprocess.Popen[str]:
    built = Path(__file__).resolve().parents[2] / "target/release/poly-driver"
    program = os.environ.get("POLY_DRIVER", built)
    return subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def ask(question: str, *arguments: object) -> Any:
    driver = process()
    assert driver.stdin and driver.stdout
    content = arguments[0] if len(arguments) == 1 else arguments
    print(json.dumps({question: content}, default=vars), file=driver.stdin, flush=True)
    reply = json.loads(driver.stdout.readline())
    if "unknown" in reply:
        raise Unknown(reply["unknown"])
    return reply["answer"]
