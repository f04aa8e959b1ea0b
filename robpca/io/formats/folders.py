"""Which files of a folder make up its table, and what the names of its subfolders add."""

from __future__ import annotations

import re
from pathlib import Path
from urllib.parse import unquote

from robpca.errors import InputError

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".dat"}
TABLE_SUFFIXES = TEXT_SUFFIXES | {".parquet", ".pq", ".feather", ".arrow", ".npy"}
TABLE_SUFFIXES |= {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PACKED = re.compile(r"(\.(gz|bz2|xz|zst|zstd|zip|\d+))+$", re.IGNORECASE)  # compressed, or a rotated log
HIDDEN = re.compile(r"\.|_[^=]*$|~\$")  # checkpoints, Spark's markers, and the locks of open workbooks
BACKUP_FOLDER = re.compile(r"backups?|bak", re.IGNORECASE)
COPY_MARK = re.compile(r"^(copy|backup) of |[-_. ]+(copy|backup|bak|old|orig)( ?\(?\d+\)?)?$", re.IGNORECASE)


def tables_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its tables in natural order, and the backups and empty files that only look like tables."""
    found = (f for f in folder.rglob("*") if TABLE_SUFFIXES & {suffix.lower() for suffix in f.suffixes})
    files = {f for f in found if f.is_file() and not any(map(HIDDEN.match, f.relative_to(folder).parts))}
    spare = {f for f in files if _is_backup(f, folder, files) or not f.stat().st_size}
    if files == spare:
        raise InputError("the folder holds no tables. Name a file.", str(folder))
    return sorted(files - spare, key=_natural_order), sorted(spare, key=_natural_order)


def _is_backup(file: Path, folder: Path, files: set[Path]) -> bool:
    """a.csv.bak, backup/a.csv, or "a - Copy.csv" beside a.csv."""
    if Path(PACKED.sub("", file.name)).suffix.lower() not in TABLE_SUFFIXES:
        return True
    original = file.with_name(COPY_MARK.sub("", file.stem) + file.suffix)
    shelved = any(map(BACKUP_FOLDER.fullmatch, file.relative_to(folder).parent.parts))
    return shelved or (original != file and original in files)


def _natural_order(path: Path) -> list[str]:
    """part.2 comes before part.10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", str(path))]


def partition_of(file: Path, folder: Path) -> dict[str, str | None]:
    """The columns that Hive and Spark keep in the names of folders: `site=north/`."""
    names = file.relative_to(folder).parent.parts
    pairs = (map(unquote, name.split("=", 1)) for name in names if "=" in name[1:])
    return {key: None if value == HIVE_NULL else value for key, value in pairs}
