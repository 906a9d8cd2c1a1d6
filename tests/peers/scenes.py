"""The benchmark's scenes: glTF samples with equivalent materials, and a generated terrain."""

import base64
import json
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from model import ARRAY_TYPES, Array, Json, Material, Part, Scene


class Gltf:
    """Reads just enough glTF for the samples: packed arrays, and nodes placed by translation, rotation and scale."""

    def __init__(self, path: Path) -> None:
        self.folder, data = path.parent, path.read_bytes()
        if path.suffix == ".glb":
            end = 20 + struct.unpack_from("<I", data, 12)[0]
            self.document, self.binary = json.loads(data[20:end]), data[end + 8 :]
        else:
            self.document = json.loads(data)
            self.binary = self.read_uri(self.document["buffers"][0]["uri"])

    def read_uri(self, uri: str) -> bytes:
        return (
            base64.b64decode(uri.split(",")[1])
            if uri.startswith("data:")
            else (self.folder / uri).read_bytes()
        )

    def view(self, index: int) -> bytes:
        view = self.document["bufferViews"][index]
        return self.binary[view.get("byteOffset", 0) :][: view["byteLength"]]

    def array(self, index: int) -> Array:
        accessor = self.document["accessors"][index]
        width = next(
            width for width, name in ARRAY_TYPES.items() if name == accessor["type"]
        )
        dtype = {5123: "<u2", 5125: "<u4", 5126: "<f4"}[accessor["componentType"]]
        data = self.view(accessor["bufferView"])[accessor.get("byteOffset", 0) :]
        return np.frombuffer(data, dtype, accessor["count"] * width).reshape(-1, width)

    def nodes(self, indices: list[int], parent: Array) -> Iterator[tuple[Json, Array]]:
        for node in (self.document["nodes"][index] for index in indices):
            x, y, z, w = node.get("rotation", [0, 0, 0, 1])
            turn = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
            local = np.eye(4)
            local[:3, :3] = (np.eye(3) + 2 * w * turn + 2 * turn @ turn) * node.get(
                "scale", 1
            )
            local[:3, 3] = node.get("translation", 0)
            yield node, parent @ local
            yield from self.nodes(node.get("children", []), parent @ local)

    def material(self, index: int) -> Material:
        material = self.document["materials"][index]
        pbr, extensions = (
            material["pbrMetallicRoughness"],
            material.get("extensions", {}),
        )
        if pbr.get("metallicFactor", 1):
            return Material("metal", roughness=0.4)
        if "KHR_materials_transmission" in extensions:
            # ToyCar's windows are single sheets that enclose nothing, so they must hardly refract.
            ior = 1.02 if material["name"] == "Glass" else 1.5
            return Material(
                "glass", roughness=0.3 if pbr.get("roughnessFactor", 1) else 0, ior=ior
            )
        if "baseColorTexture" in pbr:
            image = self.document["images"][
                self.document["textures"][pbr["baseColorTexture"]["index"]]["source"]
            ]
            return Material(
                "diffuse",
                image=self.read_uri(image["uri"])
                if "uri" in image
                else self.view(image["bufferView"]),
            )
        strength = extensions.get("KHR_materials_emissive_strength", {}).get(
            "emissiveStrength"
        )
        emission = (
            tuple(strength * channel for channel in material["emissiveFactor"])
            if strength
            else None
        )
        return Material("diffuse", tuple(pbr["baseColorFactor"][:3]), emission=emission)

    def part(self, primitive: Json, transform: Array) -> Part:
        arrays = {
            name: self.array(index) for name, index in primitive["attributes"].items()
        }
        positions = arrays["POSITION"] @ transform[:3, :3].T + transform[:3, 3]
        indices = (
            self.array(primitive["indices"])
            if "indices" in primitive
            else np.arange(len(positions))
        )
        part = Part(
            self.material(primitive["material"]),
            positions,
            indices.reshape(-1, 3),
            uvs=arrays.get("TEXCOORD_0"),
        )
        if "NORMAL" in arrays:
            part.normals = unit(arrays["NORMAL"] @ np.linalg.inv(transform[:3, :3]))
        return part


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def sample(path: Path) -> Scene:
    gltf = Gltf(path)
    nodes = list(gltf.nodes(gltf.document["scenes"][0]["nodes"], np.eye(4)))
    meshes = [
        (gltf.document["meshes"][node["mesh"]], transform)
        for node, transform in nodes
        if "mesh" in node
    ]
    parts = [
        gltf.part(primitive, transform)
        for mesh, transform in meshes
        for primitive in mesh["primitives"]
    ]
    camera = next(transform for node, transform in nodes if node.get("camera") == 0)
    camera[:3, :3] = unit(camera[:3, :3].T).T
    has_lamp = any(part.material.emission for part in parts)
    return Scene(
        parts,
        camera,
        gltf.document["cameras"][0]["perspective"]["yfov"],
        None if has_lamp else sky(),
    )


def sky() -> Array:
    """Blue, with a broad sun."""
    down, around = np.meshgrid(
        (np.arange(256) + 0.5) * np.pi / 256,
        (np.arange(512) - 255.5) * np.pi / 256,
        indexing="ij",
    )
    towards = np.stack(
        [np.sin(down) * np.sin(around), np.cos(down), -np.sin(down) * np.cos(around)],
        -1,
    )
    sun = np.exp(40 * (towards @ unit(np.array([-0.4, 0.6, 0.7])) - 1))
    return np.asarray([0.3, 0.4, 0.6] + sun[..., None] * [12, 11, 9], np.float32)


def terrain(triangles: int = 10_000_000) -> Scene:
    """Rough hills that fill the picture, as one flat-shaded mesh."""
    cells = int(np.ceil(np.sqrt(triangles / 2)))
    x, z = np.meshgrid(*[np.linspace(-1, 1, cells + 1, dtype=np.float32)] * 2)
    height = np.zeros_like(x)
    for octave, (angle, phase) in enumerate(
        np.random.default_rng(1).uniform(0, 2 * np.pi, (16, 2)).tolist()
    ):
        frequency = 5 * 1.4**octave
        height += (
            0.35
            / frequency
            * np.sin(frequency * (np.cos(angle) * x + np.sin(angle) * z) + phase)
        )
    corner = (
        (np.arange(cells)[:, None] * (cells + 1) + np.arange(cells))
        .reshape(-1, 1)
        .astype(np.uint32)
    )
    faces = corner + np.array([0, cells + 1, 1, 1, cells + 1, cells + 2], np.uint32)
    part = Part(
        Material("diffuse", (0.7, 0.6, 0.45)),
        np.stack([x, height, z], -1).reshape(-1, 3),
        faces.reshape(-1, 3),
    )
    camera = np.array(
        [[1, 0, 0, 0], [0, 0.6, 0.8, 1.2], [0, -0.8, 0.6, 1.0], [0, 0, 0, 1]]
    )
    return Scene([part], camera, 0.7, sky())
