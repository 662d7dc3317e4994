"""What a new round takes over from an earlier one: its settings and its unscored candidates."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from unseat.core.decorator import options_of
from unseat.core.encoding import decode
from unseat.core.identity.names import ScorerIdentity, bundle_in, examine, queue_name
from unseat.core.identity.project import Project
from unseat.core.shipping.bundles import pack_bundle
from unseat.errors import InputError
from unseat.orchestrator.loop.resume import rounds_of_run
from unseat.orchestrator.session import ClientSession
from unseat.orchestrator.study_config import NO_BASELINE, StudyConfig, scorer_function
from unseat.store.cache.memos import get_blob, put_blobs
from unseat.store.database import Database
from unseat.store.records import EntryRow, RoundRow, RoundSpec, entry_ref
from unseat.store.rounds import history


def spec_like(
    session: ClientSession, round: RoundRow, scorer: Callable[..., Any] | str | None
) -> tuple[RoundSpec, ScorerIdentity | None]:
    """An earlier round's spec, for `scorer` as it is now if one is given."""
    spec = RoundSpec(**{field.name: getattr(round, field.name) for field in fields(RoundSpec)})
    if scorer is None:
        return spec, None
    function = scorer_function(scorer)
    identity, project = examine_for(round, function)
    if identity.name != round.scorer:
        raise InputError(f"The scorer of {round.study!r} is {round.scorer}, not {identity.name}.")
    is_former = identity.former_was_whole and round.version == identity.former
    version, bundle = round.version if is_former else identity.version, None
    if bundle_in(round.queue):  # the study's code is shipped, so send it as it is now
        problem = decode(session.database.autocommit(get_blob, spec.problem).decode())
        bundle, blobs, *_ = pack_bundle(identity, project, problem)
        session.database.autocommit(put_blobs, blobs)
        spec = replace(spec, blobs=sorted({*spec.blobs, *blobs}))
    queue = queue_name(session.installation, identity.name, version, spec.target, bundle)
    fleet_options = RoundSpec.fields_from(options_of(function))
    return replace(spec, version=version, queue=queue, **fleet_options), identity


def config_like(
    database: Database, round: RoundRow, scorer: Callable[..., Any] | str
) -> StudyConfig | None:
    """An earlier round's settings, if `scorer` is that round's."""
    problem = decode(database.autocommit(get_blob, round.problem).decode())
    config = StudyConfig.make(scorer, problem, round.options, NO_BASELINE, Path.cwd())
    config.ship = bool(bundle_in(round.queue))
    if entry := database.autocommit(
        history.get_entry, entry_ref(round.id, round.baseline_position)
    ):
        config.baseline = entry.key, entry.body
    return config if config.identity.name == round.scorer else None


def left_to_retry(database: Database, last: RoundRow) -> tuple[Iterator[EntryRow], EntryRow | None]:
    """The entries that got no Score, in this round or its optimizer run; and its baseline."""
    baseline, incumbent = (
        database.autocommit(history.get_entry, entry_ref(last.id, position))
        for position in (last.baseline_position, last.incumbent_position)
    )
    # Challengers that were never compared come along; the cache has their Scores.
    compared = last.state == "decided" and all(e.score for e in (baseline, incumbent) if e)
    rows = history.stream_entries(database, last, "unscored" if compared else "all")
    if run := rounds_of_run(last, database.autocommit(history.list_rounds, last.study_id)):
        earlier = (r for r in run if r.failed and r.id != last.id and not r.is_open)
        failed = [row for r in earlier for row in history.stream_entries(database, r, "failed")]
        rows = iter({row.key: row for row in [*failed, *rows]}.values())
    return rows, baseline


def examine_for(round: RoundRow, function: Callable[..., Any]) -> tuple[ScorerIdentity, Project]:
    identity, project = examine(function)
    if identity.reference or identity.pickled or identity.version == round.version:
        return identity, project
    return examine(function, pickle_unnamed=True)
