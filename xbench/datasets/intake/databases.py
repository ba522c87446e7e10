"""Key-value stores. Their libraries can die of a signal on damaged data, so a child process does the reading."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from dataclasses import asdict

from xbench.datasets.intake.job import Job
from xbench.datasets.intake.store_scan import Request, Result
from xbench.datasets.model import Dataset
from xbench.errors import XbenchError
from xbench.scenarios.db.workload import DbWorkload

_CHILD = "from xbench.datasets.intake.store_scan import main; main()"


def take_in(job: Job) -> Dataset:
    files = [source.path for source in job.sources]
    in_folder = job.format == "leveldb" or (os.path.basename(files[0]) == "data.mdb" and job.name != "data.mdb")
    path = os.path.dirname(files[0]) if in_folder else files[0]
    copy = str(job.folder / "part")
    request = Request(path, job.format, job.spec.sub_db, job.spec.max_records, copy, str(job.hashes), os.getpid())
    result = _scan(request, job)
    job.notes.extend(result.notes)
    if result.copied:
        job.note_cut(result.records)
        path = copy
        files = [copy] if os.path.isfile(copy) else sorted(entry.path for entry in os.scandir(copy))
    workload = DbWorkload(path=path, format=job.format, sub_db=result.sub_db)
    return job.dataset(workload, files, result.records, result.digest)


def _scan(request: Request, job: Job) -> Result:
    with tempfile.TemporaryDirectory(dir=job.folder) as scratch, tempfile.TemporaryFile(dir=scratch) as complaints:
        # A child that is killed can't tidy up, so its temporary files go where this process will.
        environment = os.environ | {"TMPDIR": scratch, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        command = [sys.executable, "-P", "-c", _CHILD, json.dumps(asdict(request))]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=complaints, env=environment
        ) as child:
            try:
                for line in child.stdout or ():
                    match json.loads(line) if line.startswith(b'["') else None:
                        case ["progress", done, total]:
                            job.meter.show(done, total)
                        case ["refused", message]:
                            raise XbenchError(message)
                        case ["os error", number, message, name]:
                            raise OSError(number, message, name)
                        case ["result", fields]:
                            return Result(**fields)
                status = child.wait()
            finally:
                child.kill()
        complaints.seek(0)
        last_words = complaints.read().decode(errors="replace").strip().rpartition("\n")[2]
    if status == -signal.SIGKILL:
        raise XbenchError(f"{request.path}: the process that read it was killed, perhaps for want of memory.")
    cause = signal.strsignal(-status) if status < 0 else last_words
    raise XbenchError(
        f"{request.path}: the {request.format} reader crashed ({cause}), so the database is probably damaged. "
        "Copy or write it again."
    )
