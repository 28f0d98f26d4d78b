"""Files that hold several images, and images that take several files."""

import json
import pickle
import struct

import numpy as np
import PIL.Image
import pytest
import tifffile

from napari_linearseg import LinearsegError
from napari_linearseg.cli import main
from napari_linearseg.core.guesses import guesses_heard
from napari_linearseg.io.images.reader import list_scenes, read_image

VALUES = np.random.default_rng(0).integers(0, 256, (2, 5, 12, 16), dtype=np.uint8)
STACK, PLANE = VALUES[0], VALUES[0, 0]


def pixels(path):
    """Those of each scene, as a worker in another process would get them."""
    images = [read_image(scene.path, scene=scene.index) for scene in list_scenes([path])]
    return [np.asarray(pickle.loads(pickle.dumps(image.data))).tolist() for image in images]


def test_each_ome_image_is_a_scene_with_its_own_facts(tmp_path, either_size):
    path = tmp_path / "a.ome.tif"
    with tifffile.TiffWriter(path, ome=True) as writer:
        for n, name in enumerate(["left", "twin", "twin"], 1):
            sizes = {"PhysicalSizeX": n, "PhysicalSizeY": n, "Channel": {"Name": ["a", f"b{n}"]}}
            writer.write(VALUES[:, n], metadata={"axes": "CYX", "Name": name, **sizes})
    names = [f"a.ome.tif [{name}]" for name in ("left", "twin #2", "twin #3")]
    assert [scene.name for scene in list_scenes([path])] == names
    assert pixels(path) == [VALUES[:, n].tolist() for n in (1, 2, 3)]
    image = read_image(path, scene=2)
    assert (image.name, image.spacing, image.channel_names) == (names[2], (3, 3), ("a", "b3"))
    for scene in (None, 3, -1):
        with pytest.raises(LinearsegError, match=r"3 scenes \(0: a.ome.tif \[left\].*`scene`"):
            read_image(path, scene=scene)


@pytest.mark.parametrize("metadata", [{}, None])
def test_series_are_scenes_but_thumbnails_and_levels_are_not(tmp_path, metadata):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(PLANE[:5, :7], subfiletype=1, metadata=metadata)
        writer.write(PLANE, metadata=metadata)
        writer.write(PLANE[::2, ::2], subfiletype=1, metadata=metadata)
        writer.write(PLANE[:11], metadata=metadata)
    assert pixels(tmp_path / "a.tif") == [PLANE.tolist(), PLANE[:11].tolist()]


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"imagej": True}, {"ome": True}])
def test_a_stack_saved_plane_by_plane_is_whole(tmp_path, either_size, options):
    for plane in STACK:
        tifffile.imwrite(tmp_path / "a.tif", plane, append="force", **options)
    assert pixels(tmp_path / "a.tif") == [STACK.tolist()]
    assert read_image(tmp_path / "a.tif").axes == "?YX"


def test_appended_planes_keep_their_pixel_size(tmp_path):
    size = {"resolution": (2, 2), "metadata": {"unit": "um", "spacing": 3}}
    for plane in STACK:
        tifffile.imwrite(tmp_path / "a.tif", plane, append=True, **size)
    with guesses_heard() as guesses:
        assert read_image(tmp_path / "a.tif").spacing == (3, 0.5, 0.5)
    assert "plane by plane" in guesses[0]


def test_planes_that_a_description_does_not_count_are_mentioned(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, metadata={"axes": "ZYX"})
    tifffile.imwrite(tmp_path / "a.tif", STACK[:2], append="force", metadata=None)
    with guesses_heard() as guesses:
        read_image(tmp_path / "a.tif")
    assert "2 planes more" in guesses[0]


def test_a_page_that_only_looks_like_a_level_is_mentioned(tmp_path):
    for plane in (PLANE, PLANE[::2, ::2]):
        tifffile.imwrite(tmp_path / "a.tif", np.tile(plane, (8, 8)), append=True, metadata=None)
    with guesses_heard() as guesses:
        read_image(tmp_path / "a.tif")
    assert "pyramid" in guesses[0]


@pytest.mark.parametrize("suffix", [".gif", ".png", ".webp"])
def test_an_animation_keeps_its_frames(tmp_path, suffix):
    first, *others = map(PIL.Image.fromarray, STACK)
    first.save(tmp_path / f"a{suffix}", save_all=True, append_images=others)
    assert read_image(tmp_path / f"a{suffix}").grid_shape == STACK.shape


@pytest.mark.parametrize("letter", "RMAP")
def test_positions_tiles_angles_and_phases_are_scenes(tmp_path, either_size, letter):
    tifffile.imwrite(tmp_path / "a.tif", VALUES, metadata={"axes": f"Z{letter}YX"})
    assert pixels(tmp_path / "a.tif") == [VALUES[:, n].tolist() for n in range(5)]
    assert read_image(tmp_path / "a.tif", scene=1).axes == "ZYX"


def test_wavelengths_join_the_channels(tmp_path, either_size):
    tifffile.imwrite(tmp_path / "a.tif", VALUES, metadata={"axes": "CEYX"})
    image = read_image(tmp_path / "a.tif")
    assert image.axes == "CYX"
    assert np.array_equal(image.data[3:8, 2:], VALUES.reshape(10, 12, 16)[3:8, 2:])


def test_channels_of_colour_are_channels(tmp_path, either_size):
    colours = np.moveaxis(VALUES[:, :3], 1, -1)
    tifffile.imwrite(tmp_path / "a.ome.tif", colours, photometric="rgb", metadata={"axes": "CYXS"})
    assert pixels(tmp_path / "a.ome.tif") == [VALUES[:, :3].reshape(6, 12, 16).tolist()]


def write_micromanager(path, planes):
    """`planes` by their slice and position, of 5 and 2."""
    facts = {"MicroManagerVersion": "2", "Prefix": "a", "Frames": 1, "Slices": 5, "Positions": 2}
    summary = json.dumps(facts | {"PixelSize_um": 0.5, "z-step_um": -2}).encode().ljust(200)
    data, index = bytearray(40) + summary, b""
    for number, ((z, position), plane) in enumerate(planes.items(), 1):
        index += struct.pack("<5I", 0, z, 0, position, len(data))
        start = len(data) + 162
        end = start + plane.size
        tags = {256: 16, 257: 12, 258: 8, 259: 1, 262: 1, 273: start, 277: 1, 278: 12, 279: 192}
        page = struct.pack("<H", 10) + b"".join(
            struct.pack("<HHII", c, 4, 1, v) for c, v in tags.items()
        )
        page += struct.pack("<HH3I", 51123, 2, 8, end, (end + 8) * (number < len(planes)))
        data += page.ljust(162, b"\0") + plane.tobytes() + b'{"a":1}\0'
    marks = (54773648, len(data), 483765892, 0, 99384722, 0, 2355492, 200)
    data[:40] = struct.pack("<2sH9I", b"II", 42, 240, *marks)
    path.write_bytes(data + struct.pack("<II", 3453623, len(planes)) + index)


def test_micromanager_positions_are_scenes_of_one_set(tmp_path, either_size):
    paths = [tmp_path / f"a_MMStack_Pos{n}.tif" for n in range(2)]
    for n, path in enumerate(paths):
        write_micromanager(path, {(z, n): VALUES[n, z] for z in range(5)})
    assert list_scenes(paths) == list_scenes(paths[1:])
    assert [scene.files for scene in list_scenes(paths)] == [tuple(paths)] * 2
    assert pixels(paths[1]) == VALUES.tolist()
    assert read_image(paths[1], scene=0).spacing == (2, 0.5, 0.5)


@pytest.mark.parametrize(
    "name",
    ["img_channel{c:03}_position002_time000000000_z{z:03}.tif", "img_000000000_{n}_{z:03}.tif"],
)
def test_micromanagers_separate_files_are_one_image(tmp_path, either_size, name):
    names = ["GFP", "DAPI"]
    facts = {"Summary": {"ChNames": names, "z-step_um": 2}, "FrameKey-0-0-0": {"PixelSizeUm": 0.5}}
    (tmp_path / "metadata.txt").write_text(json.dumps(facts))
    for c, z in np.ndindex(2, 5):
        tifffile.imwrite(tmp_path / name.format(c=c, z=z, n=names[c]), VALUES[c, z])
    paths = sorted(tmp_path.glob("*.tif"))
    (scene,) = list_scenes(paths)
    image = read_image(paths[3])
    assert (image.axes, image.spacing, image.channel_names) == ("ZCYX", (2, 0.5, 0.5), tuple(names))
    assert (sorted(scene.files), pixels(paths[7])) == (paths, [VALUES.swapaxes(0, 1).tolist()])
    tifffile.imwrite(paths[2], np.tile(VALUES[0, 0], 2))
    with pytest.raises(LinearsegError, match="differ in size"):
        pixels(paths[0])
    paths[2].unlink()
    with pytest.raises(LinearsegError, match="missing"):
        read_image(paths[0])


def ome(number, content):
    space = "http://www.openmicroscopy.org/Schemas/OME/2016-06"
    return f'<?xml version="1.0"?><OME xmlns="{space}" UUID="urn:uuid:{number}">{content}</OME>'


def ome_image(files, step=2):
    links = "".join(
        f'<TiffData FirstZ="{z}" IFD="0"><UUID FileName="z{n}.tif">urn:uuid:{n}</UUID></TiffData>'
        for z, n in enumerate(files)
    )
    return (
        f'<Image><Pixels DimensionOrder="XYZCT" Type="uint8" SizeX="16" SizeY="12" SizeC="1" '
        f'SizeT="1" SizeZ="{len(files)}" PhysicalSizeX="1" PhysicalSizeY="1" '
        f'PhysicalSizeZ="{step}">{links}</Pixels></Image>'
    )


def write_set(folder, kind, content):
    """`kind` is the file that describes the set, or says that all do, or that none knows of it."""
    if kind in ("a.companion.ome", "unaware"):
        (folder / "a.companion.ome").write_text(ome(9, content))
    for z, plane in enumerate(STACK):
        own = content if kind in ("all", f"z{z}.tif") else f'<BinaryOnly MetadataFile="{kind}"/>'
        described = {} if kind == "unaware" else {"metadata": None, "description": ome(z, own)}
        tifffile.imwrite(folder / f"z{z}.tif", plane, **described)
    return sorted(folder.iterdir())


@pytest.mark.parametrize("kind", ["a.companion.ome", "z3.tif", "all", "unaware"])
def test_an_ome_set_is_read_once_and_whole(tmp_path, either_size, kind):
    paths = write_set(tmp_path, kind, ome_image(range(5)))
    (scene,) = list_scenes(paths[::-1])
    assert sorted(scene.files) == paths
    for member in paths[:1] if kind == "unaware" else paths:
        assert list_scenes([member]) == [scene]
        image = read_image(member)
        assert (image.name, image.axes, image.spacing) == (scene.name, "ZYX", (2, 1, 1))
    assert pixels(scene.path) == [STACK.tolist()]


@pytest.mark.parametrize("lost", ["z2.tif", "a.companion.ome"])
def test_a_set_that_lacks_a_file_is_refused(tmp_path, lost):
    write_set(tmp_path, "a.companion.ome", ome_image(range(5)))
    (tmp_path / lost).unlink()
    with pytest.raises(LinearsegError, match="missing"):
        read_image(tmp_path / "z1.tif")


def test_an_image_taken_from_its_set_keeps_its_own_pixel_size(tmp_path):
    write_set(tmp_path, "all", ome_image([0, 1]) + ome_image([2, 3, 4], step=7))
    for name in ("z0.tif", "z1.tif"):
        (tmp_path / name).unlink()
    with guesses_heard() as guesses:
        assert read_image(tmp_path / "z3.tif").spacing == (7, 1, 1)
    assert "describes 2 images" in guesses[0]


def test_a_broken_file_is_one_scene(tmp_path):
    paths = [tmp_path / f"a{end}" for end in (".tif", ".czi", ".nd2", ".lif", ".nii", ".nrrd")]
    for path in paths:
        path.write_bytes(b"broken")
        with pytest.raises(LinearsegError, match=f"Cannot read .*{path.name}"):
            read_image(path)
    assert [(s.path, s.index) for s in list_scenes(paths)] == [(path, None) for path in paths]


def add_zarr_image(group, values, axes="zyx", **options):
    group.attrs["multiscales"] = [{"axes": list(axes), "datasets": [{"path": "0"}]}]
    group.create_array("0", shape=values.shape, dtype=values.dtype, **options)[:] = values


@pytest.mark.parametrize("kind", ["plate", "collection", "unknown axis"])
def test_a_zarr_gives_all_its_images(tmp_path, either_size, kind):
    root = pytest.importorskip("zarr").open_group(tmp_path / "a.zarr", mode="w", zarr_format=2)
    if kind == "unknown axis":
        add_zarr_image(root, VALUES, "vzyx")
    elif kind == "plate":
        root.attrs.update({"plate": {"wells": [{"path": "A/1"}, {"path": "B/2"}]}})
        for name, values in zip(("A/1", "B/2"), VALUES, strict=True):
            well = root.create_group(name, attributes={"well": {"images": [{"path": "0"}]}})
            add_zarr_image(well.create_group("0"), values)
    else:
        root.attrs["bioformats2raw.layout"] = 3
        for number, values in enumerate(VALUES):
            add_zarr_image(root.create_group(str(number)), values)
    assert pixels(tmp_path / "a.zarr") == VALUES.tolist()


def test_nested_chunks_that_the_array_does_not_declare_are_found(tmp_path, either_size):
    root = pytest.importorskip("zarr").open_group(tmp_path / "a.zarr", mode="w", zarr_format=2)
    add_zarr_image(root, STACK, chunk_key_encoding={"name": "v2", "separator": "/"})
    header = json.loads((tmp_path / "a.zarr/0/.zarray").read_text())
    del header["dimension_separator"]
    (tmp_path / "a.zarr/0/.zarray").write_text(json.dumps(header))
    assert pixels(tmp_path / "a.zarr") == [STACK.tolist()]


def test_info_shows_each_scene_and_goes_on_after_a_broken_file(tmp_path, capsys):
    (tmp_path / "a.tif").write_bytes(b"broken")
    size = {"resolution": (400, 400), "resolutionunit": "centimeter"}
    tifffile.imwrite(tmp_path / "b.tif", VALUES, metadata={"axes": "RZYX"}, **size)
    assert main(["info", str(tmp_path / "b.tif")]) == 0
    capsys.readouterr()
    assert main(["info", str(tmp_path)]) == 1
    said = " ".join(capsys.readouterr().out.split())
    assert "image a.tif error Cannot read" in said
    assert "image b.tif [position 2] scene 1 axes ZYX shape 5 × 12 × 16 type uint8" in said
    assert "25 × 25 µm (Y, X); the z step is not known" in said
    assert "guess b.tif has 1016 dpi" in said
