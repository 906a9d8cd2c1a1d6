"""`hotpixel run` on a GPU, with the example application and with Mitsuba. tests/gpu-checks runs this."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
SOURCE = (HERE / "../../../assets/application/programs.cu").read_text()
BUILT = Path(os.environ["BUILT"])
PATCH = {"pixels": 32 * 32, "first_pixel": [128, 64]}

# The kinds that each fault gives, in the order of the lines that name it.
CASES = {
    "misaligned": (["misaligned"], "multiple of 4"),
    "past-the-end": (["out_of_bounds"], "128"),
    "neighbour": (["out_of_bounds"], "cudaMalloc #"),
    "use-after-free": (["out_of_bounds"], "freed"),
    "payload-nan": (["nan"], "NaN"),
    "clamped-nan": (["nan"], "NaN"),
    "nan-ray": (["invalid_ray", "nan"], "direction"),
    "recursion": (["depth_exceeded"], "2"),
    "assertion": (["assert"], "patch_coats > 0"),
}
BUILDS = ["programs.ptx", "programs.G.ptx"]


def run(folder, command, options=()):
    """The finished process, and the report."""
    hotpixel = [os.environ["HOTPIXEL"], "run", "-o", folder, *options, "--", *command]
    process = subprocess.run(
        hotpixel, capture_output=True, text=True, timeout=120, check=False
    )
    print(process.stdout, process.stderr)
    return process, json.loads((folder / "report.json").read_text())


def example(fault, programs="programs.ptx"):
    return [BUILT / "example", "--fault", fault, "--programs", BUILT / programs]


def lines_naming(fault):
    names = re.compile(rf";  // (.*, )?{fault}(,|$)")
    return [n for n, line in enumerate(SOURCE.splitlines(), 1) if names.search(line)]


@pytest.mark.parametrize("programs", [*BUILDS, "programs.bare.ptx"])
def test_the_healthy_example_is_clean_and_draws_the_same(tmp_path, programs):
    command = [*example("none", programs), "--frames", "3"]
    process, report = run(tmp_path, command)
    assert (process.returncode, report["faults"], report["unchecked"]) == (0, [], [])
    assert process.stdout == subprocess.check_output(command, text=True)


@pytest.mark.parametrize("programs", BUILDS)
@pytest.mark.parametrize("fault", CASES)
def test_each_fault_is_found_at_its_line_and_pixels(tmp_path, fault, programs):
    process, report = run(tmp_path, example(fault, programs))
    assert (process.returncode, report["unchecked"]) == (0, [])
    kinds, phrase = CASES[fault]
    found = sorted(report["faults"], key=lambda fault: fault["line"])
    assert [(f["kind"], f["line"]) for f in found] == list(
        zip(kinds, lines_naming(fault))
    )
    assert all(f["file"].endswith("programs.cu") and f | PATCH == f for f in found)
    assert phrase in found[0]["message"]


@pytest.mark.parametrize("programs", BUILDS)
def test_freed_vertices_are_refused(tmp_path, programs):
    process, report = run(tmp_path, example("freed-vertices", programs))
    [fault] = report["faults"]
    assert re.search(r"optixAccelBuild.*vertexBuffers\[0\].*freed", fault["message"])
    assert process.returncode == 3


def test_without_a_line_table_the_ptx_is_named(tmp_path):
    process, report = run(tmp_path, example("misaligned", "programs.bare.ptx"))
    [fault] = report["faults"]
    assert fault | PATCH | {"file": "module-1.ptx", "kind": "misaligned"} == fault
    assert "-lineinfo" in process.stderr


def test_optix_ir_runs_unchecked(tmp_path):
    command = example("none", "programs.optixir")
    process, report = run(tmp_path, command, ["--fail-on", "any"])
    assert (process.returncode, len(report["unchecked"])) == (1, 1)
    assert "mean brightness" in process.stdout


@pytest.mark.parametrize("programs", BUILDS)
def test_a_pixel_is_traced_to_its_fault(tmp_path, programs):
    process, report = run(
        tmp_path, example("payload-nan", programs), ["--pixel", "130,70"]
    )
    assert (len(report["faults"]), report["unchecked"]) == (1, [])
    assert process.stderr.count("acosf(parameters.patch_cosine)") >= 2


def test_every_kind_of_memory_is_known(tmp_path):
    process, report = run(tmp_path, [BUILT / "memory", BUILT / "memory.ptx"])
    assert (process.returncode, report["faults"], report["unchecked"]) == (0, [], [])
    assert "fill_with_ones (9)" in process.stderr


def cornell(image, *options):
    return [sys.executable, HERE / "cornell.py", image, *options]


def test_mitsuba_is_clean_and_draws_the_same(tmp_path):
    checked, plain = tmp_path / "checked.npy", tmp_path / "plain.npy"
    process, report = run(tmp_path, cornell(checked), ["--image", "1024x1024"])
    assert (process.returncode, report["faults"], report["unchecked"]) == (0, [], [])
    subprocess.run(cornell(plain), check=True)
    # Rounding differs, which now and then sends a path another way.
    same = np.isclose(np.load(checked), np.load(plain), rtol=1e-3, atol=1e-5)
    assert same.mean() > 0.99


def test_mitsubas_nan_pixels_light_up(tmp_path):
    command = cornell(tmp_path / "image.npy", "--nan-texels")
    _, report = run(tmp_path, command, ["--image", "1024x1024"])
    bad = np.argwhere(np.isnan(np.load(tmp_path / "image.npy")).any(axis=2))
    assert {fault["kind"] for fault in report["faults"]} == {"nan"}
    assert report["faults"][0]["pixels"] == len(bad)
    assert report["faults"][0]["first_pixel"] == list(bad[0][::-1])
