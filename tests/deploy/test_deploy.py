import re
import shutil
import subprocess
from pathlib import Path

import pytest

from slickwatch.core import SlickwatchError
from slickwatch.core.config import read_config
from slickwatch.edge.settings import EdgeSettings
from slickwatch.ground_station.settings import GroundSettings
from tests.processes import COMMAND

ROOT = Path(__file__).parents[2]


def checked_by(tool, *arguments):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    done = subprocess.run([tool, *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_scripts_pass_shellcheck():
    assert checked_by("shellcheck", ROOT / "deploy/install.sh", *ROOT.glob(".ci/*")) == (0, "")


def test_systemd_accepts_the_unit(tmp_path):
    unit = (ROOT / "deploy/slickwatch-edge.service").read_text().replace("/opt/slickwatch/bin/slickwatch", COMMAND)
    (tmp_path / "slickwatch-edge.service").write_text(unit)
    assert checked_by("systemd-analyze", "verify", tmp_path / "slickwatch-edge.service") == (0, "")


@pytest.mark.parametrize(("name", "kind"), [("edge", EdgeSettings), ("ground", GroundSettings)])
def test_the_examples_show_every_setting_and_each_is_accepted(tmp_path, name, kind):
    text = re.sub(r"(?m)^# (?=[\w.]+ = )", "", (ROOT / f"deploy/{name}.toml").read_text())
    (tmp_path / "all.toml").write_bytes(("\ufeff" + text.replace("\n", "\r\n")).encode())
    assert read_config(kind, tmp_path / "all.toml").keys.parent == tmp_path
    assert set(re.findall(r"(?m)^(\w+)[\w.]* = ", text)) == set(kind.__struct_fields__)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("exposure = 5", "no setting 'exposure'; did you mean 'exposure_ms'"),
        ("fps = -1", "bad value for 'fps'"),
        ('mount = "upside down"', "bad value for 'mount'"),
        ("white = 3", "bad value for 'white'"),
        ("fps = 4,5", "not valid TOML"),
    ],
)
def test_bad_settings_are_refused_by_name(tmp_path, line, cause):
    (tmp_path / "edge.toml").write_text(f'source = "simulator"\nmodel = "demo"\n{line}\n')
    with pytest.raises(SlickwatchError, match=cause):
        read_config(EdgeSettings, tmp_path / "edge.toml")
