"""Bringing traces in: from files, and from a running application."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from casewright.base.errors import UsageError, refuse_all
from casewright.base.flags import Flag
from casewright.base.text import counted
from casewright.conversations.masks import Mask
from casewright.dataset.exchange.rows import id_from_cell
from casewright.engine.plans.plan import free_name
from casewright.operations.answers import Answer, Line, Passage, Status, strong
from casewright.operations.catalog import operation
from casewright.operations.context import Context
from casewright.runs.records import StoredRun
from casewright.traces.batch import files_of, let_into_git
from casewright.traces.intake.files import files_in, records_in
from casewright.traces.intake.formats import TraceReader
from casewright.traces.intake.formats.logs import LabelFields, LogFields
from casewright.traces.intake.importer import NO_MESSAGES, TraceImporter
from casewright.traces.reading.index.upkeep import update_index
from casewright.traces.reading.search import named_batch

BatchName = Annotated[str | None, Flag("The batch to start or add to.", "NAME", offers="runs")]


@dataclass(frozen=True)
class Privacy:
    """Privacy"""

    no_mask: Annotated[bool, Flag("Store personal details as they came. Keys are still masked.")] = False
    git: Annotated[bool, Flag("Let git see the batch.")] = False

    def importer(self, here: Context, name: str) -> TraceImporter:
        patterns = {} if self.no_mask else here.settings.traces.mask
        return TraceImporter(here.project, name, Mask(here.project, patterns, personal=not self.no_mask))


@operation("traces import")
def import_(
    here: Context,
    *files: Annotated[Path, Flag(metavar="FILE", least=1)],
    name: Annotated[BatchName, Flag("The batch to start or add to. [default: the first file's name]")] = None,
    keep_copies: Annotated[bool, Flag("Store traces even if another batch has the same. Both count.")] = False,
    fields: LogFields = LogFields(),
    privacy: Privacy = Privacy(),
) -> Answer[StoredRun]:
    """Store traces as a batch, with secrets and personal details masked.

    It reads files or folders of OTLP JSON, Langfuse and LangSmith exports, OpenAI's or Anthropic's messages, and
    Claude Code's and Codex's transcripts. Importing a trace again adds nothing, whichever batch holds it. It exits
    with 5 if it skipped anything, or read a trace in part.
    """
    paths, source = files_in(files), here.project.relative(files[0])
    with privacy.importer(here, name or id_from_cell(files[0].name.partition(".")[0]).lstrip("-")) as importer:
        reader, steps = TraceReader(importer, fields), here.steps("Reading files")
        for done, path in enumerate(paths):
            file = here.project.relative(path)
            reader.read_file(file, records_in(path, file, importer.skips), partial(steps, done, len(paths)), path)
        reader.require_fields()
        if not (importer.has_messages or (importer.batch is not None and importer.formats)):
            faults = list(importer.skips.lines()) or [NO_MESSAGES if importer.formats else "it holds no traces"]
            remedy = "Nothing was stored. `casewright traces import --help` lists the formats."
            raise refuse_all(faults, place="" if importer.skips.counts else source, remedy=remedy)
        elsewhere = {} if keep_copies else _leave_out_copies(importer)
        if importer.batch or importer.has_arrivals:
            importer.count_coincidences(always=keep_copies)
            importer.save(source)
            importer.store(here.steps("Storing traces"))
        status = Status.UNFINISHED if reader.has_lost_something else Status.DONE
        return replace(_answer(here, importer, privacy, elsewhere), status=status)


def _leave_out_copies(importer: TraceImporter) -> dict[str, int]:
    """How many traces each other batch already holds."""
    found = importer.leave_out_copies()
    for one in found:
        if one.doubt:
            remedy = (
                f"Nothing was stored. If it is the same traffic, give --name {one.batch}, which stores each trace "
                "once. To count these traces as well, give --keep-copies."
            )
            raise UsageError(one.doubt[1], place=one.doubt[0], remedy=remedy)
    return {one.batch: len(set(one.conversations.values())) for one in found}


@operation("traces listen")
def listen(
    here: Context,
    *,
    name: Annotated[BatchName, Flag("The batch to start or add to. [default: a new one]")] = None,
    port: Annotated[int, Flag("0 takes any that is free.", least=0, most=65535)] = 4318,
    fields: LabelFields = LabelFields(),
    privacy: Privacy = Privacy(),
) -> Answer[StoredRun]:
    """Take OpenTelemetry traces over HTTP on this machine, until interrupted."""
    import asyncio

    from casewright.traces.intake.listener import Listener  # aiohttp and protobuf are slow to import.

    def ready(address: str) -> None:
        here.warn(f"Listening for the batch {importer.name}. Start your application with this variable:")
        here.warn(f"OTEL_EXPORTER_OTLP_ENDPOINT={address}")
        here.warn("If it sends gRPC by default, add OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf.")
        here.progress(f"Listening at {address}", 0, 1)

    with privacy.importer(here, name or free_name(here.project, None, "traces")) as importer:
        reader = TraceReader(importer, LogFields(**vars(fields)))
        asyncio.run(Listener(importer, reader, here.tell).serve(port, here.stop, ready))
        return _answer(here, importer, privacy, {})


def _answer(
    here: Context, importer: TraceImporter, privacy: Privacy, elsewhere: Mapping[str, int]
) -> Answer[StoredRun]:
    """If other batches hold all that was read, none is made, and the answer is the first of them."""
    is_own = bool(importer.batch or not elsewhere)
    batch = importer.open("") if is_own else named_batch(here.project, next(iter(elsewhere)))
    if importer.has_remasked:
        update_index(batch, here.steps("Indexing traces"))
    if privacy.git and is_own:
        let_into_git(batch)
    data: dict[str, Any] = {
        "run": batch.name,
        "traces": files_of(batch).count_traces(),
        **importer.counts,
        "elsewhere": dict(elsewhere),
        "formats": list(importer.formats),
    }
    data |= {"skipped": importer.skips.counts.total(), "skips": importer.skips.to_json()}
    data |= {"omissions": importer.omissions.to_json(), "masked": importer.mask.counts}
    for verb, skips in (("Skipped", importer.skips), ("Left out of", importer.omissions)):
        for line in skips.lines():
            here.warn(f"{verb} {line}")
    return Answer(batch, data, list(_told(data, importer.mask.caveat)))


def _told(data: dict[str, Any], caveat: str) -> Iterator[Passage]:
    formats = f" ({', '.join(data['formats'])})" if data["formats"] else ""
    added = f"Added {counted(data['added'], 'trace')}{formats} to {data['run']}, which holds {data['traces']:,}."
    yield strong("Nothing is new, so no batch was made." if data["run"] in data["elsewhere"] else added)
    if data["updated"]:
        yield f"Extended {counted(data['updated'], 'trace')} with what came later."
    if data["unchanged"]:
        yield f"Found {counted(data['unchanged'], 'trace')} already there, and changed nothing in them."
    for name, count in data["elsewhere"].items():
        yield (
            f"Left out {counted(count, 'trace')} that the batch {name} already holds. "
            "To read them with other flags, remove that batch first."
        )
    if data["skipped"]:
        yield Line(f"Skipped {counted(data['skipped'], 'record')}.", "caution")
    if data["masked"] and (data["added"] or data["updated"]):
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in data["masked"].items())
        yield f"Masked different values: {kinds}. {caveat}".strip()
