"""Zip files, which may be a workbook, NumPy's arrays, or a folder of other files."""

import io
import zipfile

from protoc.data import bounds
from protoc.support.errors import InputError

ZIP = b"PK\x03\x04"
_EMPTY_ZIP, _ENTRY = b"PK\x05\x06", b"PK\x01\x02"


def open_archive(content: bytes, name: str) -> zipfile.ZipFile:
    # Counted before they are parsed, which takes far longer.
    bounds.check(content.count(_ENTRY), bounds.MAX_FILES, "files and folders", name)
    try:
        return zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise InputError(
            f"{name} is a damaged .npz, .xlsx or .zip, and may be cut off. Copy or save it again."
        ) from None


def is_folder_archive(content: bytes, name: str) -> bool:
    if not content.startswith(ZIP):
        return content.startswith(_EMPTY_ZIP)
    archive = open_archive(content, name)
    has_arrays = any(one.endswith(".npy") and "/" not in one for one in archive.namelist())
    return not has_sheets(archive) and not has_arrays


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    if member.flag_bits & 1:
        raise InputError(f"{name} is encrypted. Unpack the archive, and give the folder.")
    # zipfile cannot bound what the other methods unpack.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError(
            f"{name} is compressed in an unusual way. Unpack the archive, and give the folder."
        )
    bounds.check(member.file_size, bounds.MAX_BYTES, "bytes unpacked", name)
    damaged = f"{name} is damaged. Copy or make the archive again."
    with bounds.if_damaged(damaged), archive.open(member) as file:
        return file.read(member.file_size + 1)


def has_sheets(archive: zipfile.ZipFile) -> bool:
    return "[Content_Types].xml" in archive.namelist()
