"""Renders Mitsuba's Cornell box on the GPU, and prints the seconds that each render took."""

import argparse
import time

import drjit as dr
import mitsuba as mi
import numpy as np

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("image", help="where to save the last render, as .npy")
parser.add_argument("--spp", type=int, default=64)
parser.add_argument("--renders", type=int, default=1)
parser.add_argument("--nan-texels", action="store_true")
arguments = parser.parse_args()

mi.set_variant("cuda_ad_rgb")
description = mi.cornell_box()
description["sensor"]["film"].update(width=1024, height=1024, rfilter={"type": "box"})
if arguments.nan_texels:
    texels = np.full((16, 16, 3), 0.7, np.float32)
    texels[10:12, 4:6] = np.nan
    texture = {"type": "bitmap", "data": mi.TensorXf(texels), "raw": True}
    description["back"]["bsdf"] = {"type": "diffuse", "reflectance": texture}
    description["integrator"]["max_depth"] = 2
scene = mi.load_dict(description)

for _ in range(arguments.renders):
    start = time.perf_counter()
    image = mi.render(scene, spp=arguments.spp)
    dr.eval(image)
    dr.sync_thread()
    print(time.perf_counter() - start, flush=True)
np.save(arguments.image, np.array(image))
