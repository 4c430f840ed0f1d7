"""The manual's commands, as a reader would type them."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from benchmarks import scenes
from slickwatch.cli.main import app
from tests.processes import eventually, get_json, run, serving

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
QUICKER = {"train": ["--epochs=1"], "sweep": ["--epochs=1"], "edge": ["--bind=tcp://127.0.0.1:*"]}


def blocks(page, kind):
    return re.findall(rf"(?ms)^```(?:{kind})\n(.*?)^```", page.read_text("utf-8"))


def commands(page, kind):
    lines = (line.removeprefix("sudo ") for block in blocks(page, kind) for line in block.splitlines())
    return [shlex.split(line)[1:] for line in lines if line.startswith("slickwatch ")]


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page, "sh")], ids=lambda page: page.name)
def test_a_pages_commands_run_in_order(page, request):
    if page.name == "minerals.md":
        data = request.getfixturevalue("public_data")
        scenes.hyperion_scene(data, Path("hyperion"), (120, 120))
        scenes.aster_scene(data, Path("aster"), (160, 160))
        scenes.clay_library(data, Path("clays.csv"))
    for words in commands(page, "sh"):
        words += QUICKER.get(words[0], [])
        if words[0] == "edge":
            with serving(*words) as (process, _):
                assert process.stdout.readline().startswith("Classified")
        elif words[0] in ("demo", "replay") and "--headless" not in words:
            with serving(*words, "--port=0", "--no-browser") as (_, url):
                eventually(lambda: get_json(f"{url}/api/status")["alerts"])
        else:
            done = run(*words)
            assert done.returncode == 0, (words, done.stderr)
    for code in blocks(page, "python"):
        assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_option_and_link_on_a_page_exists(page):
    known, text = typer.main.get_command(app).commands, page.read_text("utf-8")
    options = {
        name: {o for p in command.params for o in (*p.opts, *p.secondary_opts)} for name, command in known.items()
    }
    for name, *words in commands(page, "sh|console"):
        assert {word for word in words if word.startswith("-")} <= options[name]
    assert set(re.findall(r"`(--[a-z-]+)", text)) <= set().union(*options.values(), {"--help", "--nthreads"})
    assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()] == []
