"""Renders the same scenes with hotpixel and Mitsuba 3, checks that the pictures agree, and prints the speeds.

    pip install mitsuba numpy nvidia-cuda-nvrtc-cu12
    cargo build --release
    python3 tests/peers/benchmark.py --backend optix --samples FOLDER

FOLDER holds ToyCar/ToyCar.gltf and TransmissionTest.glb from the Khronos glTF sample assets. Each time is the
best of several runs and leaves out loading and compiling, for both renderers. On the CPU,
DRJIT_LIBLLVM_PATH set to LLVM 19 or later adds Mitsuba's vectorised variant.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mitsuba as mi
import numpy as np
import scenes
from model import Array, Json, Scene, mitsuba_description, write_glb

REPOSITORY = Path(__file__).resolve().parents[2]
CORNELL = REPOSITORY / "tests/data/reference/cornell.gltf"
DEPTH = 8
# The renderers treat the edges of smooth-shaded objects differently, which shows in a few blocks.
MEAN_TOLERANCE, BLOCK_TOLERANCE = 0.02, 0.1

# With a data file of 1.0 this is healthy, and with -1.0 every path of every pixel ends in a NaN.
SHADER = """#include "hotpixel.cuh"
__device__ void shade(const Hit& hit, Surface& surface) {
    surface.emission.x *= sqrtf(*static_cast<const float*>(hit.data));
}
"""

# Renders once, and returns the seconds that count.
Run = Callable[[], float]


def timed(work: Callable[[], object]) -> Run:
    def run() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return run


@dataclass
class Bench:
    hotpixel: Path
    backend: str
    side: int
    samples: int
    runs: int
    folder: Path

    def render(self, *arguments: str | Path) -> Json:
        command = [
            self.hotpixel,
            "render",
            "--backend",
            self.backend,
            "-o",
            self.folder / "out",
            *arguments,
        ]
        finished = subprocess.run(
            [str(word) for word in command], capture_output=True, text=True, check=False
        )
        if finished.returncode:
            sys.exit(f"hotpixel failed:\n{finished.stderr}")
        return dict(json.loads((self.folder / "out/report.json").read_text()))

    def hotpixel_run(self, *arguments: str | Path, faulty: bool = False) -> Run:
        size = f"--size={self.side}x{self.side}"

        def run() -> float:
            report = self.render(
                *arguments, size, f"--spp={self.samples}", f"--max-depth={DEPTH}"
            )
            if bool(report["faults"]) != faulty:
                sys.exit(f"{arguments} reported {report['faults']}")
            return float(report["render_seconds"])

        return run

    def picture(self) -> Array:
        """Mitsuba sorts R, G and B before the other channels."""
        return np.array(mi.Bitmap(str(self.folder / "out/capture.exr")))[..., :3]

    def load_mitsuba(self, scene: Scene, variant: str) -> tuple[Run, Array]:
        mi.set_variant(variant)
        loaded: Any = mi.load_dict(
            mitsuba_description(scene, self.folder, self.side, DEPTH)
        )

        def render() -> Array:
            mi.set_variant(variant)
            return np.array(mi.render(loaded, spp=self.samples))

        # The first render also compiles the kernel.
        return timed(render), render()

    def best_seconds(self, *runs: Run) -> list[float]:
        """The runs take turns, so that a machine whose speed drifts treats them alike."""
        rounds = [[run() for run in runs] for _ in range(self.runs)]
        return [min(seconds) for seconds in zip(*rounds, strict=True)]

    def best_rates(self, *runs: Run) -> list[float]:
        return [
            self.side**2 * self.samples / seconds / 1e6
            for seconds in self.best_seconds(*runs)
        ]

    def compare(self, name: str, scene: Scene, variants: list[str]) -> bool:
        """Prints a row of the table, and returns whether the pictures agree."""
        arguments: list[str | Path] = [self.folder / "scene.glb"]
        write_glb(scene, self.folder / "scene.glb")
        if scene.sky is not None:
            mi.Bitmap(scene.sky).write(str(self.folder / "sky.exr"))
            arguments += ["--env", self.folder / "sky.exr"]
        peer_runs, pictures = zip(
            *(self.load_mitsuba(scene, variant) for variant in variants), strict=True
        )
        plain, checked, *rates = self.best_rates(
            self.hotpixel_run(*arguments, "--checks=none"),
            self.hotpixel_run(*arguments),
            *peer_runs,
        )
        ours, theirs = (
            it.reshape(4, self.side // 4, 4, -1, 3).mean(axis=(1, 3, 4))
            for it in [self.picture(), pictures[0]]
        )
        mean_error, block_error = (
            abs(ours.mean() / theirs.mean() - 1),
            np.abs(ours / theirs - 1).max(),
        )
        peers = " | ".join(f"{rate:.3g} | {checked / rate:.2f}×" for rate in rates)
        print(
            f"| {name} | {checked:.3g} | {plain:.3g} | {plain / checked:.2f}× | {peers} | {mean_error:.1%} | {block_error:.1%} |",
            flush=True,
        )
        return bool(mean_error <= MEAN_TOLERANCE and block_error <= BLOCK_TOLERANCE)

    def faulty_frames(self) -> None:
        def shaded(value: float) -> Run:
            shader, data = self.folder / "shader.cu", self.folder / f"{value}.bin"
            shader.write_text(SHADER)
            data.write_bytes(np.float32(value).tobytes())
            return self.hotpixel_run(
                CORNELL, "--shader", shader, "--data", data, faulty=value < 0
            )

        pairs = {
            "Cornell box whose shader has a NaN on every path": [shaded(1), shaded(-1)],
            "The demo": [
                self.hotpixel_run(REPOSITORY / "assets/demo-healthy.glb"),
                self.hotpixel_run(REPOSITORY / "assets/demo.glb", faulty=True),
            ],
        }
        for name, runs in pairs.items():
            healthy, faulty = self.best_rates(*runs)
            print(
                f"{name}: {faulty:.3g}, and {healthy:.3g} when healthy ({healthy / faulty:.2f}× the time)",
                flush=True,
            )

    def first_picture(self) -> None:
        self.render("--spp", "1")  # Fills OptiX's disk cache.
        [seconds] = self.best_seconds(timed(lambda: self.render("--spp", "1")))
        print(f"Start to the demo's first sample, written to disk: {seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--backend", choices=["optix", "cpu"], required=True)
    parser.add_argument("--samples", type=Path, required=True, metavar="FOLDER")
    parser.add_argument(
        "--hotpixel", type=Path, default=REPOSITORY / "target/release/hotpixel"
    )
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--only", nargs="+", metavar="NAME", help="scenes, `faults` or `start`"
    )
    options = parser.parse_args()
    makers: dict[str, Callable[[], Scene]] = {
        "Cornell": lambda: scenes.sample(CORNELL),
        "ToyCar": lambda: scenes.sample(options.samples / "ToyCar/ToyCar.gltf"),
        "TransmissionTest": lambda: scenes.sample(
            options.samples / "TransmissionTest.glb"
        ),
        "Terrain": scenes.terrain,
    }
    chosen = options.only or [*makers, "faults", "start"]
    if options.backend == "optix":
        side, samples, variants = 1024, 256, ["cuda_ad_rgb"]
    else:
        side, samples, variants = 256, 32, ["scalar_rgb"]
        variants += ["llvm_ad_rgb"] if "DRJIT_LIBLLVM_PATH" in os.environ else []
    mi.set_variant("scalar_rgb")

    print(
        f"Millions of samples a second at {side}×{side}, {samples} samples, depth {DEPTH}; Mitsuba {mi.__version__}\n"
    )
    peers = [heading for variant in variants for heading in [f"`{variant}`", "Lead"]]
    headings = [
        "Scene",
        "All checks",
        "No checks",
        "Cost",
        *peers,
        "Mean differs",
        "Worst block",
    ]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(
            options.hotpixel, options.backend, side, samples, options.runs, Path(folder)
        )
        differing = [
            name
            for name in makers
            if name in chosen and not bench.compare(name, makers[name](), variants)
        ]
        print()
        if "faults" in chosen:
            bench.faulty_frames()
        if "start" in chosen:
            bench.first_picture()
    if differing:
        sys.exit(f"the pictures differ: {', '.join(differing)}")


if __name__ == "__main__":
    main()
