"""Opening a model file of any kind."""

from drip_tf.io.atomic import PathLike
from drip_tf.sanitizers.base import Kind, Sanitizer, read_state, restore


def load(path: PathLike) -> Sanitizer:
    """Read a `.drip` file of any kind. No code in the file is run.

    Args:
        path: The model. Its key is read from `path` + ".key" when a release first needs it.

    Returns:
        The fitted `TableSanitizer`, `ImageSanitizer` or `VectorSanitizer`.

    Examples:
        >>> release = load("adult.drip").transform(test)
    """
    state = read_state(path)
    return restore(_class_for(state.manifest["kind"]), state, path)


def _class_for(kind: Kind) -> type[Sanitizer]:
    """Imported on demand, so that one kind of data does not wait for another's libraries."""
    match kind:
        case "table":
            from drip_tf.sanitizers.table import TableSanitizer

            return TableSanitizer
        case "image":
            from drip_tf.sanitizers.image import ImageSanitizer

            return ImageSanitizer
        case "vector":
            from drip_tf.sanitizers.vector import VectorSanitizer

            return VectorSanitizer
