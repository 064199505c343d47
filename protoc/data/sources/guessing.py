"""Works out which part of the paths holds the labels, where nobody has said."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

from protoc.data.sources.parts import Place, shared_depth
from protoc.data.sources.rules import Naming, by_file, by_folder, by_pattern, by_prefix
from protoc.support.errors import InputError

# From this many on, files that differ only by a number are more likely takes than classes.
MANY_FILES, TOO_MANY_CLASSES = 4, 20
_NUMBERED = ("{label}_{number}", "{label}-{number}", "{label} {number}", "{label} ({number})")
# One number or more, such as a date and a time, before the label.
_NUMBER_FIRST = tuple(
    f"{start}{gap}{{label}}"
    for gap in "_- "
    for start in (
        gap.join(["{number}"] * 2),
        "{number}",
        "{number}-{number}-{number}",
        "{number}-{number}-{number}_{number}-{number}-{number}",
    )
)
_FIRST_WORD = ("{label}_*", "{label}-*", "{label} *")
_FILE_PATTERNS = ("{label}.*", *_NUMBERED, "{label}{number}", *_FIRST_WORD, "{label}")
_NO_CLASS = {"take", "sample", "rec", "recording", "data", "trial", "run", "log", "file", "raw"}
_FRACTION = re.compile(r"[^.]*\d\.\d{1,2}( ?[^\W\d]*)?")


def guess(places: Sequence[Place], name: str) -> tuple[Naming, list[str]]:
    """Labels from the folders if those differ, else from the files' names, and warnings."""
    nearest = by_folder(places)
    levels = [nearest] if len(nearest.distinct) > 1 else []
    for upper in _upper_folders(places):
        if len(upper.distinct) > 1 and not any(_agree(upper.labels, one.labels) for one in levels):
            levels.append(upper)
    if not levels:
        return _by_names(places, name)
    if len(levels) == 1 and len(nearest.distinct) == len(places):
        # Some apps save each take as a folder or an archive, with one file inside.
        patterns = [f"{pattern}/*" for pattern in (*_NUMBERED, "{label}{number}")]
        if len({place.stem for place in places}) == 1 and (found := _numbered(places, patterns)):
            return found, []
    chosen, *rivals = levels
    warnings = _nesting_warnings(places)
    if len(rivals) == 1 and _are_the_sources(rivals[0], places):
        warnings.append(f"The inner folders give the labels. If that is wrong, {rivals.pop()}.")
    if rival := _across_folders(places, chosen):
        rivals.append(rival)
    if rivals:
        ways = "".join(f"\n  {naming}" for naming in (chosen, *rivals))
        raise InputError(
            f"The paths in {name}, such as {places[0].file.name}, can be read in more than one "
            f"way. Give the option whose labels are your classes:{ways}"
        )
    return chosen, warnings


def names_a_class(label: str) -> bool:
    """Whether it could name a class, unlike 007, b or take, which only tell files apart."""
    is_letter = len(label) == 1 and label.isascii()
    return label[:1].isalpha() and not is_letter and label.lower() not in _NO_CLASS


def _by_names(places: Sequence[Place], name: str) -> tuple[Naming, list[str]]:
    whole, short = by_file(places), by_prefix(places)
    are_dotted = all("." in stem and not _FRACTION.fullmatch(stem) for stem in whole.labels)
    if are_dotted and _sorts(dotted := by_pattern("{label}.*", places)):
        return dotted, []
    if _sorts(short) and _fits(short, whole):
        return short, _finer_warnings(short, places) + _crossing_warnings(short)
    if numbered := _numbered(places, (*_NUMBERED, *_NUMBER_FIRST)):
        return numbered, []
    if len(short.distinct) <= 1 and len(places) >= MANY_FILES:
        if len(whole.distinct) > TOO_MANY_CLASSES:
            raise InputError(
                f"The {len(places):,} files in {name} differ only by a number, so they look like "
                "takes of one class. Give the other classes too, each in a folder of its own. If "
                "each file is a class, give --names '{label}'."
            )
        cure = "If they are takes of one class, give the other classes too."
        return whole, [f"Each file in {name} is taken for a class. {cure}"]
    others = (by_pattern(pattern, places) for pattern in _FIRST_WORD)
    if other := next((one for one in others if _sorts(one) and _repeats(one, whole)), None):
        return whole, [f"Each file in {name} is taken for a class. If that is wrong, {other}."]
    cure = "If some are takes of one class, put each class in a folder of its own."
    is_doubtful = _sorts(short) and _repeats(short, whole)
    return whole, [f"Each file in {name} is taken for a class. {cure}"] * is_doubtful


def _sorts(naming: Naming) -> bool:
    """Whether it gives every file a label, and not the same one."""
    return all(naming.labels) and len(naming.distinct) > 1


def _repeats(naming: Naming, whole: Naming) -> bool:
    return len(naming.distinct) < len(whole.distinct)


def _fits(short: Naming, whole: Naming) -> bool:
    """Whether the numbers count takes. Among Speed_2, Speed_3 and Off they are settings."""
    pairs = list(zip(short.labels, whole.labels, strict=True))
    numbered = {label for label, stem in pairs if label != stem}
    many = sum(count >= MANY_FILES for count in Counter(short.labels).values())
    is_alone = len(short.distinct) - len(numbered) == 1
    fits = len(numbered) == len(short.distinct) or many > 1 or (many == len(numbered) and is_alone)
    return fits and _repeats(short, whole)


def _numbered(places: Sequence[Place], patterns: Sequence[str]) -> Naming | None:
    """By dropping only one number, as in speed_1_01, if that leaves each class several files."""
    for pattern in patterns:
        if by_pattern(pattern, places[:1]).distinct:
            naming = by_pattern(pattern, places)
            if _sorts(naming) and min(Counter(naming.labels).values()) > 1:
                return naming
    return None


def _finer_warnings(short: Naming, places: Sequence[Place]) -> list[str]:
    finer = _numbered(places, _NUMBERED)
    if not finer or len(finer.distinct) == len(short.distinct):
        return []
    return [f"The numbers in the files' names are left out. If that is wrong, {finer}."]


def _crossing_warnings(naming: Naming) -> list[str]:
    """wave_ann, wave_bob, punch_ann and punch_bob may be two classes by two people."""
    pairs = [label.split("_") for label in naming.distinct]
    if any(len(pair) != 2 for pair in pairs):
        return []
    firsts, seconds = map(set, zip(*pairs, strict=True))
    return [
        f'Labels such as "{naming.distinct[0]}" have two parts. If one says who or where, give '
        "--names '{label}_{group}_*' or --names '{group}_{label}_*'."
    ] * (len(firsts) * len(seconds) == len(pairs) and min(len(firsts), len(seconds)) > 1)


def _upper_folders(places: Sequence[Place]) -> Iterator[Naming]:
    """The labels that each level above the files' folders gives, up to the one they all share."""
    folders = [place.folders for place in places]
    for level in range(1, min(map(len, folders)) - shared_depth(folders)):
        below = "/{group}" if len({one[-level] for one in folders}) > 1 else "/*"
        yield by_pattern("{label}" + below + "/*" * level, places)


def _are_the_sources(naming: Naming, places: Sequence[Place]) -> bool:
    """Whether it only tells apart the folders that the user named, such as day1 and day2."""
    files = [place.file for place in places]
    sources = [file.folders[: len(file.folders) - file.depth + 1] for file in files]
    return all(file.depth > 1 for file in files) and _agree(naming.labels, sources)


def _nesting_warnings(places: Sequence[Place]) -> list[str]:
    folders = dict.fromkeys(place.folders for place in places)
    top = shared_depth(list(folders))
    return [
        f'The folder "{inner[-1]}" lies inside the class "{inner[-2]}", and is taken for a class '
        "of its own. If it is not one, move its files up, or move it away."
        for inner in folders
        if len(inner) > top + 1 and inner[:-1] in folders
    ][:1]


def _across_folders(places: Sequence[Place], folders: Naming) -> Naming | None:
    """A reading of the files' names, if the same few names come up in several folders."""
    prefixes = by_prefix(places).labels
    for labels in (prefixes, [re.split("[-_ ]", one, maxsplit=1)[0] for one in prefixes]):
        spread = Counter(label for label, _ in set(zip(labels, folders.labels, strict=True)))
        common = {label for label, count in spread.items() if count > 1 and names_a_class(label)}
        if len(common) > 1 and sum(label in common for label in labels) > len(labels) / 2:
            namings = [by_pattern("{group}/" + pattern, places) for pattern in _FILE_PATTERNS]
            complete = [naming for naming in namings if all(naming.labels)]
            return next((one for one in complete if one.labels == labels), complete[0])
    return None


def _agree(first: Sequence[Hashable], second: Sequence[Hashable]) -> bool:
    """Whether both sort the files alike, whatever they call each sort."""
    return len(set(zip(first, second, strict=True))) == len(set(first)) == len(set(second))
