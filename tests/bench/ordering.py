"""The contenders of the rows that shuffle, and of those that write a file for each input."""

from dataclasses import dataclass
from pathlib import Path

from contenders import Ctrbatch, Tool, Usage, measure_usage, time_command
from fitting import scratch_beside
from inputs import InputFile


@dataclass(frozen=True)
class Shuffle:
    """Has a tenth of the input's size as its budget, and spills beside the input."""

    threads: int = 1

    @property
    def name(self) -> str:
        return Ctrbatch(self.threads, ("--shuffle", "--memory", "TENTH")).name

    def budget_mib(self, source: InputFile) -> int:
        return max(1, round(source.text_nbytes / 10e6))

    def on(self, source: InputFile) -> Ctrbatch:
        budget = ("--memory", f"{self.budget_mib(source)}M")
        return Ctrbatch(self.threads, ("--shuffle", *budget, "--temp-dir", str(source.path.parent)))

    def seconds(self, ctrbatch: Path, source: InputFile) -> float:
        return self.on(source).seconds(ctrbatch, source)

    def usage(self, ctrbatch: Path, source: InputFile) -> Usage:
        return measure_usage(self.on(source), ctrbatch, source)


@dataclass(frozen=True)
class PerFile:
    threads: int

    @property
    def name(self) -> str:
        return Ctrbatch(self.threads, ("--per-file", "-o", "DIR/")).name

    def seconds(self, ctrbatch: Path, source: InputFile) -> float:
        with scratch_beside(source) as scratch:
            convert = Ctrbatch(self.threads, ("--per-file", "-o", f"{scratch}/parts/"))
            return convert.seconds(ctrbatch, source)


@dataclass(frozen=True)
class ToolIntoFile(Tool):
    """Pays for the file system, as PerFile must."""

    def seconds(self, ctrbatch: Path, source: InputFile) -> float:
        command = [*self.name.removesuffix(">FILE").split(), *source.files]
        with scratch_beside(source) as scratch, Path(scratch, "text").open("wb") as sink:
            return time_command(command, {}, sink.fileno())
