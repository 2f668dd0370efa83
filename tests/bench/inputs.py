"""The benchmark's inputs: made by ctrgen on first use, and kept for later runs."""

import gzip
import hashlib
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class Input:
    format: str  # as ctrgen names it
    share: float = 1.0  # of --megabytes
    gzipped: bool = False
    nrows: int | None = None  # in place of a share


@dataclass(frozen=True)
class InputFile:
    format: str
    path: Path
    text_nbytes: int  # before compression


@dataclass(frozen=True)
class InputCache:
    ctrgen: Path
    folder: Path
    megabytes: float

    def get(self, wanted: Input) -> InputFile:
        if not wanted.gzipped:
            path = self._generate(wanted)
            return InputFile(wanted.format, path, path.stat().st_size)
        plain = self.get(replace(wanted, gzipped=False))
        return replace(plain, path=_compress(plain.path))

    def _generate(self, wanted: Input) -> Path:
        command = [str(self.ctrgen), wanted.format]
        sample = subprocess.check_output([*command, str(SAMPLE_ROWS)])
        nbytes = self.megabytes * 1e6 * wanted.share
        nrows = wanted.nrows or max(1, round(nbytes / len(sample) * SAMPLE_ROWS))
        # The digest keeps a changed generator from meeting the files of an older one.
        digest = hashlib.sha256(sample).hexdigest()[:8]
        path = self.folder / f"{wanted.format}-{nrows}-{digest}.txt"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            with partial.open("wb") as sink:
                subprocess.run([*command, str(nrows)], stdout=sink, check=True)
            partial.replace(path)
        return path


def _compress(plain: Path) -> Path:
    path = plain.with_suffix(".gz")
    if not path.exists():
        partial = plain.with_suffix(".partial")
        with plain.open("rb") as source, gzip.open(partial, "wb", compresslevel=6) as sink:
            shutil.copyfileobj(source, sink)
        partial.replace(path)
    return path
