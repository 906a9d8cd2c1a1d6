"""Times Mitsuba's Cornell box as it is, under `hotpixel run`, and under compute-sanitizer.

Usage: benchmark.py HOTPIXEL
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(name, tool, renders, folder):
    """The median seconds of the renders after the first, which compiles."""
    cornell = Path(__file__).with_name("cornell.py")
    command = [
        *tool,
        sys.executable,
        cornell,
        f"{folder}/image.npy",
        f"--renders={renders}",
    ]
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    whole = time.perf_counter() - start
    first, *rest = (float(line) for line in output.splitlines() if line[:1].isdigit())
    median = statistics.median(rest)
    print(
        f"{name:18} {median:7.3f} s a render; first {first:.2f} s; {renders} in {whole:.1f} s"
    )
    return median


with tempfile.TemporaryDirectory() as folder:
    hotpixel = [
        sys.argv[1],
        "run",
        "-o",
        folder,
        "--image=1024x1024",
        "--fail-on=any",
        "--",
    ]
    plain = measure("plain", [], 6, folder)
    checked = measure("hotpixel run", hotpixel, 6, folder)
    print(
        f"hotpixel run takes {checked / plain:.2f} times as long as the plain render",
        flush=True,
    )
    sanitized = measure("compute-sanitizer", ["compute-sanitizer"], 2, folder)
    print(
        f"hotpixel run is {sanitized / checked:.1f} times as fast as compute-sanitizer"
    )
