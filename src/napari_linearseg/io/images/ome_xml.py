"""What OME-XML says of its images, and of the files that hold them."""

from xml.etree.ElementTree import Element

from ...core.data.units import MICRON, PixelSize


def images_of(root: Element) -> list[Element]:
    """Return the Image elements of an OME-XML document."""
    return root.findall("{*}Image")


def pixel_size_of(image: Element) -> PixelSize | None:
    """Return the pixel size of an Image element, or None if it states none."""
    pixels = image.find("{*}Pixels")
    sizes = {} if pixels is None else pixels.attrib
    keys = {axis: f"PhysicalSize{axis}" for axis in "ZYX" if f"PhysicalSize{axis}" in sizes}
    return PixelSize.stated(
        {axis: (float(sizes[key]), sizes.get(f"{key}Unit", MICRON)) for axis, key in keys.items()}
    )


def channel_names_of(image: Element) -> tuple[str, ...]:
    """Return the name of each channel of an Image element, empty where it has none."""
    return tuple(channel.get("Name", "") for channel in image.iterfind("{*}Pixels/{*}Channel"))


def files_of(element: Element) -> dict[str, str]:
    """Return the name of each file that `element` refers to, by its UUID."""
    links = element.iterfind(".//{*}TiffData/{*}UUID")
    return {link.text or "": link.get("FileName", "") for link in links}
