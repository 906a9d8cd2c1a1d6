"""A scene in the terms that hotpixel and Mitsuba share, and writing it for each."""

import json
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Json = dict[str, Any]

ARRAY_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3"}


@dataclass(frozen=True)
class Material:
    """Metal and glass are white, because only then do the renderers' Fresnel terms agree."""

    kind: Literal["diffuse", "metal", "glass"]
    color: tuple[float, ...] = (1.0, 1.0, 1.0)
    image: bytes | None = None
    roughness: float = 0.0
    ior: float = 1.5
    emission: tuple[float, ...] | None = None


@dataclass
class Part:
    """Triangles in world space."""

    material: Material
    positions: Array
    triangles: Array
    normals: Array | None = None
    uvs: Array | None = None


@dataclass
class Scene:
    parts: list[Part]
    world_from_camera: Array
    yfov_radians: float
    sky: Array | None


def write_glb(scene: Scene, path: Path) -> None:
    lists = [
        "accessors",
        "bufferViews",
        "images",
        "textures",
        "materials",
        "meshes",
        "nodes",
    ]
    document: Json = {name: [] for name in lists}
    binary = bytearray()

    def add(name: str, item: Json) -> int:
        document[name].append(item)
        return len(document[name]) - 1

    def add_view(data: bytes) -> int:
        view = add(
            "bufferViews",
            {"buffer": 0, "byteOffset": len(binary), "byteLength": len(data)},
        )
        binary.extend(data + bytes(-len(data) % 4))
        return view

    def add_accessor(array: Array, component: int = 5126) -> int:
        view = add_view(array.astype("<f4" if component == 5126 else "<u4").tobytes())
        kind = ARRAY_TYPES[array.shape[1]]
        return add(
            "accessors",
            {
                "bufferView": view,
                "componentType": component,
                "count": len(array),
                "type": kind,
            },
        )

    for part in scene.parts:
        material = gltf_material(part.material)
        if part.material.image:
            texture = add(
                "textures",
                {
                    "source": add(
                        "images", {"bufferView": add_view(part.material.image)}
                    )
                },
            )
            material["pbrMetallicRoughness"]["baseColorTexture"] = {"index": texture}
        arrays = {
            "POSITION": part.positions,
            "NORMAL": part.normals,
            "TEXCOORD_0": part.uvs,
        }
        primitive = {
            "attributes": {
                name: add_accessor(array)
                for name, array in arrays.items()
                if array is not None
            },
            "indices": add_accessor(part.triangles.reshape(-1, 1), 5125),
            "material": add("materials", material),
        }
        add("nodes", {"mesh": add("meshes", {"primitives": [primitive]})})
    add("nodes", {"camera": 0, "matrix": scene.world_from_camera.T.ravel().tolist()})
    document["cameras"] = [
        {
            "type": "perspective",
            "perspective": {"yfov": scene.yfov_radians, "znear": 1e-4},
        }
    ]
    document["scenes"] = [{"nodes": list(range(len(document["nodes"])))}]
    document |= {"asset": {"version": "2.0"}, "buffers": [{"byteLength": len(binary)}]}

    text = json.dumps(
        {name: value for name, value in document.items() if value}
    ).encode()
    text += b" " * (-len(text) % 4)
    header = struct.pack(
        "<4sIII4s", b"glTF", 2, 28 + len(text) + len(binary), len(text), b"JSON"
    )
    path.write_bytes(header + text + struct.pack("<I4s", len(binary), b"BIN") + binary)


def gltf_material(material: Material) -> Json:
    extensions: Json = {}
    pbr = {
        "baseColorFactor": [*material.color, 1],
        "metallicFactor": int(material.kind == "metal"),
        "roughnessFactor": material.roughness,
    }
    result: Json = {"pbrMetallicRoughness": pbr, "extensions": extensions}
    if material.kind == "diffuse":
        extensions["KHR_materials_specular"] = {"specularFactor": 0}
    if material.kind == "glass":
        extensions["KHR_materials_transmission"] = {"transmissionFactor": 1}
        extensions["KHR_materials_ior"] = {"ior": material.ior}
        extensions["KHR_materials_volume"] = {"thicknessFactor": 1}
    if material.emission:
        strength = max(material.emission)
        result["emissiveFactor"] = [channel / strength for channel in material.emission]
        extensions["KHR_materials_emissive_strength"] = {"emissiveStrength": strength}
    return result


def write_ply(part: Part, path: Path) -> None:
    arrays = {"x y z": part.positions, "nx ny nz": part.normals, "u v": part.uvs}
    present = {names: array for names, array in arrays.items() if array is not None}
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(part.positions)}",
    ]
    header += [f"property float {name}" for names in present for name in names.split()]
    header += [
        f"element face {len(part.triangles)}",
        "property list uchar uint vertex_indices",
        "end_header\n",
    ]
    faces = np.empty(len(part.triangles), [("count", "u1"), ("corners", "<u4", 3)])
    faces["count"], faces["corners"] = 3, part.triangles
    vertices = np.hstack(list(present.values())).astype("<f4")
    path.write_bytes("\n".join(header).encode() + vertices.tobytes() + faces.tobytes())


def mitsuba_description(scene: Scene, folder: Path, side: int, depth: int) -> Json:
    """Writes the files that it names. A Mitsuba variant must be set, and `sky.exr` written."""
    import mitsuba as mi

    # Mitsuba's cameras look along +Z, and its panoramas start where glTF viewers put their centre.
    half_turn = np.diag([-1.0, 1.0, -1.0, 1.0])
    description: Json = {
        "type": "scene",
        "integrator": {"type": "path", "max_depth": depth},
        "sensor": {
            "type": "perspective",
            "fov": float(np.degrees(scene.yfov_radians)),
            "near_clip": 1e-4,
            "to_world": mi.ScalarTransform4f(scene.world_from_camera @ half_turn),
            "film": {
                "type": "hdrfilm",
                "width": side,
                "height": side,
                "rfilter": {"type": "box"},
            },
        },
    }
    if scene.sky is not None:
        turned = mi.ScalarTransform4f(half_turn)
        description["sky"] = {
            "type": "envmap",
            "filename": str(folder / "sky.exr"),
            "to_world": turned,
        }
    for index, part in enumerate(scene.parts):
        path = folder / f"{index}.ply"
        write_ply(part, path)
        bsdf = mitsuba_bsdf(part.material, path.with_suffix(".image"))
        shape = {
            "type": "ply",
            "filename": str(path),
            "face_normals": part.normals is None,
            "bsdf": bsdf,
        }
        if part.material.emission:
            shape["emitter"] = {
                "type": "area",
                "radiance": {"type": "rgb", "value": list(part.material.emission)},
            }
        description[f"part{index}"] = shape
    return description


def mitsuba_bsdf(material: Material, image_path: Path) -> Json:
    rough = {"distribution": "ggx", "alpha": material.roughness**2}
    if material.kind == "glass":
        glass = {"type": "dielectric", "int_ior": material.ior, "ext_ior": 1.0}
        return (
            glass | rough | {"type": "roughdielectric"} if material.roughness else glass
        )
    if material.kind == "metal":
        return {
            "type": "twosided",
            "bsdf": {"type": "roughconductor", "material": "none"} | rough,
        }
    reflectance: Json = {"type": "rgb", "value": list(material.color)}
    if material.image:
        image_path.write_bytes(material.image)
        reflectance = {"type": "bitmap", "filename": str(image_path)}
    diffuse = {"type": "diffuse", "reflectance": reflectance}
    # Meshes with no texture are seen only from the front in these scenes, and one side is quicker.
    return {"type": "twosided", "bsdf": diffuse} if material.image else diffuse
