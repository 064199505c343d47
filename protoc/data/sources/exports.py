"""The labels and the parts that an Edge Impulse export lists for its files."""

from collections.abc import Sequence

from protoc.data.formats.edge_impulse import Listed, label_of, read_info_labels
from protoc.data.sources.listing import File
from protoc.data.sources.sifting import is_labels_list
from protoc.data.text import composed
from protoc.support.words import some


def listed_files(
    everything: Sequence[File], files: Sequence[File]
) -> tuple[dict[File, Listed], list[str]]:
    """For those of the data `files` that lie in an export. It comes with warnings."""
    lists = list(filter(is_labels_list, everything))
    if not lists:
        return {}, []
    entries = {
        (*one.folders, *composed(path).split("/")): listed
        for one in lists
        for path, listed in read_info_labels(one.read(), one.name).items()
    }
    exports, found = {one.folders for one in lists}, {}
    for file in files:
        if listed := entries.get(_path(file)):
            found[file] = listed
        elif file.folders in exports and (label := label_of(file.stem)):
            found[file] = Listed(label, None)
    there = set(map(_path, everything))
    missing = [path[-1] for path in entries if path not in there]
    told = f"{lists[0].name} lists files that are not there: {some(missing, 3)}."
    return found, [told] * bool(missing)


def _path(file: File) -> tuple[str, ...]:
    return (*file.folders, file.name.replace("\\", "/").rpartition("/")[2])
