"""A Dask cluster's machines: finding them, checking them, and handing them cases."""

import logging
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from queue import SimpleQueue
from typing import cast

from distributed import Client

from xbench.cluster.remote import Lost, RemoteSite
from xbench.errors import XbenchError
from xbench.plan.study import Study, is_file
from xbench.results.model import BackendInfo, Case, Machine
from xbench.runner.case import steps_left
from xbench.runner.fleet import Runner
from xbench.runner.journal import Journal
from xbench.runner.observer import Observer
from xbench.site import hosts, machine
from xbench.site.site import Site
from xbench.version import VERSION

_PATIENCE_S = 10
_MOST_STARTS = 4
_AND = " + "


class Cluster:
    def __init__(self, study: Study, earlier: Sequence[Machine]) -> None:
        self.study, self.sources = study, hosts.sources(study)
        self.plugins = {each.backend: Path(each.backend).read_bytes() for each in self.sources if is_file(each.backend)}
        self.client = _connect(study.scheduler)
        try:
            self._require_version()
            names = {each.fingerprint: each.name for each in earlier}
            self.remotes: dict[str, RemoteSite] = {}
            self.described: dict[str, Machine] = {}
            for fingerprint, worker in self._workers().items():
                name = names.setdefault(fingerprint, f"machine {len(names) + 1}")
                self.remotes[name] = RemoteSite(self.client, worker, name)
            for name, remote in self.remotes.items():
                remote.open(study, self.sources, self.plugins)
                self.described[name] = replace(remote.machine(), name=name)
        except BaseException:
            self.close()
            raise
        self.sites: Sequence[Site] = cast(list[Site], list(self.remotes.values()))

    def machines(self) -> list[Machine]:
        return list(self.described.values())

    def cpus(self) -> int:
        return min(machine.cpus_used for machine in self.machines())

    def backends(self) -> list[BackendInfo]:
        found: dict[str, list[BackendInfo]] = {name: remote.backends() for name, remote in self.remotes.items()}
        first, usual = next(iter(found.items()))
        for name, backends in found.items():
            for backend, same in zip(backends, usual, strict=True):
                where = f"{name} ({self.remotes[name].worker})"
                if backend.status != "ok":
                    raise XbenchError(
                        f"On {where}, the backend {backend.name} is {backend.status}: {backend.problem}. "
                        "Put that right, or leave it out of --backends."
                    )
                if differing := sorted(
                    {key for key, _ in backend.versions.items() ^ same.versions.items()} - {"python"}
                ):
                    raise XbenchError(
                        f"{where} has another version of {', '.join(differing)} than {first}. Match them."
                    )
        return usual

    def spread(self, cases: Sequence[Case], run: Runner, journal: Journal, observer: Observer) -> None:
        """Each case goes, whole, to the machines that are free; a lost machine's case starts again from nothing."""
        waiting, free, running = [], set(self.remotes), 0
        starts = {case.name: 0 for case in cases}
        ended: SimpleQueue[tuple[Case, list[str], BaseException | None]] = SimpleQueue()
        for case in cases:
            if steps_left(case, journal.of(case), self.study.rounds):
                waiting.append(case)
            else:
                observer.case_ended(journal.snapshot(), case)
        while waiting or running:
            if not self.remotes:
                raise XbenchError("Every machine was lost. Start the workers again, and go on with --resume.")
            for case in list(waiting):
                if names := self._assign(case, free, journal, again=starts[case.name] > 0):
                    waiting.remove(case)
                    free, running, starts[case.name] = free - set(names), running + 1, starts[case.name] + 1
                    threading.Thread(target=self._run, args=[case, names, run, ended], daemon=True).start()
            case, names, error = ended.get()
            running -= 1
            if isinstance(error, Lost):
                observer.warn(f"{error} The case '{case.name}' starts again.")
                waiting.insert(0, case)
                if starts[case.name] >= _MOST_STARTS:
                    raise XbenchError(f"'{case.name}' lost its machine {_MOST_STARTS} times. See the workers' logs.")
            elif error:
                raise error
            free |= {name for name in names if not self.remotes[name].lost or self._regain(name)}

    def close(self) -> None:
        """Dask then drops each machine's line, which ends its agent and its trials."""
        self.client.close()

    def _assign(self, case: Case, free: set[str], journal: Journal, again: bool) -> list[str] | None:
        """A machine for each rank where there are enough, else one for all. None: wait."""
        if begun := journal.of(case):
            names = begun[0].machine.split(_AND)
            if set(names) <= set(self.remotes) and not again:
                return names if set(names) <= free else None
            journal.forget(case)
        ranks = int(case.settings.get("ranks", 1))
        wanted = ranks if ranks <= len(self.remotes) else 1
        return sorted(free)[:wanted] if len(free) >= wanted else None

    def _run(
        self,
        case: Case,
        names: list[str],
        run: Runner,
        ended: SimpleQueue[tuple[Case, list[str], BaseException | None]],
    ) -> None:
        remotes = [self.remotes[name] for name in names]
        try:
            with ExitStack() as claims:
                # Every run claims in the same order, so that two can't wait for each other.
                for remote in sorted(remotes, key=lambda each: self.described[each.name].fingerprint):
                    remote.claim()
                    claims.callback(_unclaim, remote)
                ranks = int(case.settings.get("ranks", 1))
                run(case, cast(list[Site], remotes * (ranks // len(remotes))), _AND.join(names))
        except BaseException as error:
            ended.put((case, names, error))
        else:
            ended.put((case, names, None))

    def _regain(self, name: str) -> bool:
        """A machine may have another worker."""
        del self.remotes[name]
        with suppress(Lost, OSError, RuntimeError):
            if worker := self._workers().get(self.described[name].fingerprint):
                remote = RemoteSite(self.client, worker, name)
                remote.open(self.study, self.sources, self.plugins)
                if all(backend.status == "ok" for backend in remote.backends()):
                    self.remotes[name] = remote
        return name in self.remotes

    def _workers(self) -> dict[str, str]:
        """One worker of each machine, by the machine's fingerprint."""
        found: dict[str, str] = self.client.run(machine.fingerprint, on_error="ignore")
        return {fingerprint: worker for worker, fingerprint in sorted(found.items())}

    def _require_version(self) -> None:
        for worker, version in self.client.run(metadata.version, "xbench", on_error="return").items():
            if version != VERSION:
                has = f"has xbench {version}" if isinstance(version, str) else "has no xbench"
                raise XbenchError(f"The Dask worker {worker} {has}. Install xbench {VERSION} there.")


def _connect(address: str | None) -> Client:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_PATIENCE_S, set_as_default=False)
    except Exception as error:  # Dask has no one error for a bad address, a refusal or a TLS mismatch.
        raise XbenchError(f"Can't reach a Dask scheduler at {address}: {error}. Check the address.") from None
    try:
        client.wait_for_workers(1, timeout=_PATIENCE_S)
    except TimeoutError:
        client.close()
        raise XbenchError(f"The scheduler at {address} has no workers. Start some: dask worker {address}") from None
    return client


def _unclaim(remote: RemoteSite) -> None:
    with suppress(Lost):
        remote.unclaim()
