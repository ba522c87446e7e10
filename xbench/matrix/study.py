"""The choices of `xbench matrix`."""

import re
from dataclasses import asdict, replace
from typing import ClassVar, Self

from xbench.core.dataset import DataSpec
from xbench.core.errors import XbenchError
from xbench.core.words import listed
from xbench.matrix import replaced
from xbench.scenarios import NAMES
from xbench.scenarios.ingest import recognise
from xbench.site.options import Options
from xbench.study.choices import Choices, check_name, intake_options, without_none
from xbench.study.merging import NameInFile
from xbench.study.model import Study

_TPU_ADDRESS = re.compile(r"local|grpc://[\w.:\[\]-]+:\d+")


class MatrixStudy(Study):
    command: ClassVar[str] = "matrix"
    has_grids: ClassVar[bool] = True
    fixed_on_resume: ClassVar[tuple[str, ...]] = (*Study.fixed_on_resume, "tpu")

    scenarios: list[str] = []  # noqa: RUF012
    backends: list[str] = []  # noqa: RUF012
    pipelines: list[str] = []  # noqa: RUF012
    data: list[DataSpec] = []  # noqa: RUF012
    tpu: str | None = None
    # The deleted pipelines that its file named, each with those that run in its place.
    _replaced: dict[str, list[str]] = {}  # noqa: RUF012

    @classmethod
    def of(cls, choices: Choices) -> Self:
        choices = _with_options_in_data(choices)
        for scenario in choices.get("scenarios", []):
            check_name("scenario", scenario, NAMES)
        for spec in choices["data"]:
            if "scenario" in spec:
                check_name("scenario", spec["scenario"], NAMES)
        study = super().of(choices)
        # TensorFlow would look a bare name up in the cloud's metadata server.
        if study.tpu is not None and not _TPU_ADDRESS.fullmatch(study.tpu):
            raise XbenchError(f"--tpu takes grpc://HOST:PORT or local, not '{study.tpu}'.")
        return study._with_current_names(choices.get("pipelines", []), choices.get("baseline"))

    def _with_current_names(self, pipelines: list[str], baseline: str | None) -> Self:
        current = []
        for name in pipelines:
            current += self._current_names(name)
        if baseline:
            baseline = self._current_names(baseline)[0]
        return self.model_copy(update={"pipelines": list(dict.fromkeys(current)), "baseline": baseline})

    def _current_names(self, name: str) -> list[str]:
        """Replace a deleted pipeline that a study file names, and refuse one that a flag names."""
        successors = []
        found = replaced.candidates(name, self.backends)
        if found:
            scenarios = [recognise(spec)[0] for spec in self.data_specs()] or self.scenarios or NAMES
            successors = replaced.successors(name, found, scenarios)
        if not successors:
            return [str(name)]
        if not isinstance(name, NameInFile):
            raise XbenchError(f"The pipeline '{name}' was deleted. Use {listed(successors)}.")
        self._replaced[name] = successors
        return successors

    @property
    def note_on_replacements(self) -> str | None:
        if not self._replaced:
            return None
        changes = [f"{old} by {listed(new)}" for old, new in self._replaced.items()]
        return f"The study names deleted pipelines, which are replaced: {'; '.join(changes)}."

    def saved(self) -> Choices:
        saved = super().saved()
        if self.data:
            saved["data"] = [without_none(asdict(spec)) for spec in self.data]
        return saved

    def data_specs(self) -> list[DataSpec]:
        """Return the user's datasets. A single --scenarios says how to read one that doesn't say so itself."""
        if len(self.scenarios) != 1:
            return self.data
        return [replace(spec, scenario=spec.scenario or self.scenarios[0]) for spec in self.data]

    def site_options(self) -> Options:
        return replace(super().site_options(), tpu=self.tpu)


def _with_options_in_data(choices: Choices) -> Choices:
    """Make each intake option at the top level the default for every dataset."""
    options = intake_options(choices)
    data = choices.get("data", [])
    if options and not data:
        option = next(iter(options))
        message = f"--{option.replace('_', '-')} describes your own data, so it needs --data."
        if option in ("format", "record_bytes"):
            message += f" For generated data, use --set {option}=..."
        raise XbenchError(message)
    others = {key: value for key, value in choices.items() if key not in options}
    others["data"] = [options | spec for spec in data]
    return others
