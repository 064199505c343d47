"""From sources to data: list the files, read them, label them, find the takes, and join them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from protoc.data.columns import Wanted
from protoc.data.content import has_own_form, read_alone, warned
from protoc.data.dataset import Dataset
from protoc.data.formats.archives import ZIP
from protoc.data.formats.npz import read_npz
from protoc.data.formats.series import NotData
from protoc.data.schema import Gathering, LabelColumn
from protoc.data.sources.exports import listed_files
from protoc.data.sources.joining import Entry, common_channels, join
from protoc.data.sources.listing import File, Listing, Sources
from protoc.data.sources.naming import name_files
from protoc.data.sources.parts import Place, places_of, split
from protoc.data.sources.patterns import LABEL, Pattern
from protoc.data.sources.piece import Piece
from protoc.data.sources.reader import Reader, takes_in
from protoc.data.sources.sifting import (
    data_files,
    doubtful_extensions,
    is_predictions,
    no_data,
    unread_warnings,
)
from protoc.data.sources.takes import find_takes
from protoc.errors import InputError

Parts = tuple[Dataset, Dataset | None]


def gather(sources: Sources, wanted: Wanted) -> Parts:
    """The data, and for training its test part too. A model gets only the part that is for it."""
    if wanted.options.names is not None:
        Pattern(wanted.options.names)  # A malformed one is refused before anything is read.
    listing = Listing(sources)
    files, unread = data_files(listing)
    contents = _contents(files, unread, wanted)
    if not contents:
        raise no_data(listing.name, unread)
    listed, warnings = listed_files(listing.files, list(contents))
    if len(contents) == 1 and not listed:
        [(file, content)] = contents.items()
        if _is_plain(content, file.name, wanted):
            data, test = _alone(content, file.name, wanted)
            return warned(data, unread_warnings(unread)), test

    training, testing = split(places_of(list(contents), listed))
    if wanted.schema:
        training, testing = training if wanted.to_learn else testing or training, []
    wanted = replace(wanted, path_may_label=bool(listed) or _may_label(training, wanted))
    reader = Reader(wanted)
    pieces = _read(training + testing, contents, reader, unread)
    training, testing = ([one for one in part if one in pieces] for part in (training, testing))
    if not training:
        raise no_data(listing.name, unread)
    data, test = _joined(training, testing, pieces, listing.name, wanted)
    return warned(data, warnings + unread_warnings(unread) + reader.warnings()), test


def _contents(files: Sequence[File], unread: list[str], wanted: Wanted) -> dict[File, bytes]:
    """Of the files that are not plainly something else. The others' names join the `unread`."""
    doubtful, contents = doubtful_extensions(files), {}
    for file in files:
        content = file.read()
        is_data = len(files) == 1 or not is_predictions(content)
        if is_data and (file.extension not in doubtful or _can_read(content, file.name, wanted)):
            contents[file] = content
        else:
            unread.append(file.name)
    return contents


def _can_read(content: bytes, name: str, wanted: Wanted) -> bool:
    with suppress(InputError, UnicodeError):
        return bool(Reader(replace(wanted, path_may_label=True)).read(content, name))
    return False


def _is_plain(content: bytes, name: str, wanted: Wanted) -> bool:
    """Whether a lone file is only a table, whose path says nothing and which holds no takes."""
    options = wanted.options
    if options.names or options.channels or options.takes:
        return False
    if wanted.needs_takes or wanted.remembered not in (Gathering(), Gathering(blocks=True)):
        return not wanted.needs_takes and has_own_form(content, name, options)
    return takes_in(content, name, options) is None


def _alone(content: bytes, name: str, wanted: Wanted) -> Parts:
    data = read_alone(content, name, "_train" if wanted.to_learn else "_test", wanted)
    has_parts = not wanted.schema and content.startswith(ZIP) and data.label_column is None
    return data, read_npz(content, name, "_test") if has_parts else None


def _may_label(places: Sequence[Place], wanted: Wanted) -> bool:
    """Whether labels are looked for in the paths, and not in a table's last column."""
    if LABEL in (wanted.options.names or ""):
        return True
    return wanted.remembered.labels != "content" if wanted.schema else len(places) > 1


def _read(
    places: Sequence[Place], contents: dict[File, bytes], reader: Reader, unread: list[str]
) -> dict[Place, Piece]:
    largest = max(places, key=lambda place: len(contents[place.file]))
    pieces = {}
    for place in dict.fromkeys([largest, *places]):
        try:
            pieces[place] = reader.read(contents.pop(place.file), place.file.name)
        except NotData:
            if len(places) == 1:
                raise
            unread.append(place.file.name)
    return pieces


def _joined(
    training: list[Place], testing: list[Place], read: dict[Place, Piece], name: str, wanted: Wanted
) -> Parts:
    """Both parts are labelled by one rule, and both hold takes or neither does."""
    places = training + testing
    pieces = [read[place] for place in places]
    naming, warnings = name_files(places, ["label" in one.texts for one in pieces], name, wanted)
    classes = [
        (label, at < len(training)) if (label := given or piece.only_label) else None
        for at, (given, piece) in enumerate(zip(naming.labels, pieces, strict=True))
    ]
    takes = find_takes(pieces, classes, wanted)
    groups = naming.groups or [""] * len(places)
    entries = list(map(Entry, pieces, naming.labels, groups, takes.starts))
    channels = common_channels(pieces, wanted)
    column = next((one.column for one in pieces if one.column), LabelColumn(None, channels.count))
    gathering = Gathering(naming.rule, naming.pattern, wanted.channels, takes.has_blocks)

    def joined(part: Sequence[Entry]) -> Dataset:
        data = join(part, channels, takes.are_takes, name, wanted)
        return replace(data, label_column=replace(column, gathering=gathering))

    data = warned(joined(entries[: len(training)]), warnings + takes.warnings)
    return data, joined(entries[len(training) :]) if testing else None
