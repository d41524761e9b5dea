"""The library away from its checkout, and the torch that each way of installing it takes."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
USE = """
import sys, warnings
sys.path.insert(0, sys.argv[1])
import posenc
assert posenc.__file__.startswith(sys.argv[1])
assert not {"matplotlib", "ipywidgets", "IPython", "transformers"} & set(sys.modules)
assert posenc.sinusoidal(2, 4).shape == (2, 4)

from posenc import experiments, viz
viz.setup("zh")
warnings.filterwarnings("error", "Glyph")
viz.heatmap(experiments.load_extract("gpt2").table[:9], xlabel="通道", ylabel="位置", colorbar="值")
viz.show("alt")
"""


def run(*command, cwd):
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installed_library_has_its_font_and_data(tmp_path, way):
    source, target = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore", ".gitattributes"):
        shutil.copy(ROOT / name, source)
    if way == "wheel":
        run(sys.executable, "-m", "build", cwd=source)  # by way of the source archive
        package = next((source / "dist").glob("*.whl"))
    else:
        run("git", "init", "--quiet", cwd=source)
        run("git", "add", ".", cwd=source)
        run("git", "-c", "user.name=a", "-c", "user.email=a@b.c", "commit", "-m", "a", cwd=source)
        package = f"git+{source.as_uri()}"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", target]
    run(*pip, package, cwd=tmp_path)
    run(sys.executable, "-c", USE, target, cwd=tmp_path)


def named(name, lines):
    return [r for r in (Requirement(x) for x in lines if x.startswith(name)) if r.name == name]


def librarys_torch():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    (torch,) = named("torch", project["dependencies"])
    return torch


def test_binder_bounds_torch_as_the_library_does():
    packages = yaml.safe_load((ROOT / "binder" / "environment.yml").read_text())["dependencies"]
    (conda,) = named("pytorch-cpu", packages)
    assert conda.specifier == librarys_torch().specifier


@pytest.mark.parametrize(
    ("python", "wheels", "taken"),
    [
        ("3.11", ["2.11.0", "2.13.0", "2.14.0", "2.16.0"], "2.13.0"),
        ("3.14", ["2.13.0", "2.13.0+cpu", "2.16.0"], "2.13.0+cpu"),  # with PyTorch's own index
        ("3.13", ["2.10.0", "2.11.0"], "2.11.0"),  # on macOS 13
        ("3.15", ["2.15.0", "2.16.0"], "2.15.0"),
        ("3.16", ["2.20.0"], "2.20.0"),
    ],
)
def test_every_python_has_a_torch_for_the_book(python, wheels, taken):
    allowed = librarys_torch().specifier
    for torch in named("torch", (ROOT / "requirements.txt").read_text().splitlines()):
        if torch.marker is None or torch.marker.evaluate({"python_version": python}):
            allowed &= torch.specifier
    assert list(allowed.filter(wheels))[-1:] == [taken]
