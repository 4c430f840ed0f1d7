"""Run the real command, as a user does."""

import json
import re
import subprocess
import sys
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from benchmarks.flights import eventually as eventually

COMMAND = str(Path(sys.executable).with_name("slickwatch"))


def run(*arguments, cwd=None):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=280, cwd=cwd)


def run_json(*arguments):
    done = run(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(*arguments, cwd=None):
    done = run(*arguments, cwd=cwd)
    assert done.returncode != 0
    assert (done.stdout, done.stderr.count("\n")) == ("", 1), done.stderr
    return done.stderr


@contextmanager
def serving(*arguments, **options):
    """Yields the process and the address on its first line."""
    command = [COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options) as process:
        try:
            line = process.stdout.readline()
            address = re.search(r"\w+://\S+", line)
            assert address, line + process.stdout.read()
            yield process, address[0]
        finally:
            process.terminate()
            try:
                process.wait(20)
            finally:
                process.kill()


def get(url):
    with urllib.request.urlopen(url, timeout=20) as response:
        return response.read()


def get_json(url):
    return json.loads(get(url))
