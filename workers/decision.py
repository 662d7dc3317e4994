"""What a finished round decides, and why, read from its Scores. It writes nothing."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from unseat.core.ranking.noise import Final, confirmed, load_pairs, plan_final
from unseat.core.ranking.verdict import best_of
from unseat.core.score import Score
from unseat.store.database import Connection, storable
from unseat.store.records import EntryRef, EntryRow, Message, RoundRow, StudyRow
from unseat.store.rounds.decide import feasible_scores
from unseat.store.rounds.history import get_entry


@dataclass(frozen=True)
class Decision:
    reason: str
    incumbent_ref: EntryRef | None = None  # None leaves the study's incumbent where it is
    winner: EntryRow | None = None  # the challenger, if it was promoted
    #: Set where the round is not decided yet, as its leaders are to be measured afresh.
    final: Final | None = None
    messages: Sequence[Message] = ()

    @property
    def summary(self) -> str:
        if self.final:
            return self.reason
        if self.winner is None:
            return f"Not promoted. {self.reason}"
        return f"Promoted {storable(self.winner.body[:80])}. {self.reason}"


class CannotCompare(Exception):
    """There is no trustworthy Score to compare the challengers with."""


def best_challenger(
    connection: Connection, round: RoundRow
) -> tuple[tuple[int, Score] | None, int]:
    """The best position with its Score as ranked, and how many candidates are infeasible."""
    rule = round.ranking
    if rule.keeps_scores and round.finalists is None:
        # The round knows its highest value, so only the Scores that have it need reading.
        if round.best is None:
            return None, round.infeasible
        top = feasible_scores(connection, round, only_value=round.best)
        return rule.best(top if rule.tie_break else itertools.islice(top, 1)), round.infeasible
    out_of_bounds = 0

    def ranked() -> Iterator[tuple[int, Score]]:
        nonlocal out_of_bounds
        for position, raw in feasible_scores(connection, round):
            score = rule.apply(raw)
            out_of_bounds += not score.feasible
            yield position, score

    best = best_of(ranked(), tie_break=rule.tie_break, direction=rule.direction)
    return best, round.infeasible + out_of_bounds


def decide(
    connection: Connection, study: StudyRow, round: RoundRow, challenger: tuple[int, Score] | None
) -> Decision:
    if round.advisory:
        return Decision("This round only measured again; it cannot move the incumbent.")
    if round.epoch != study.epoch:
        raise CannotCompare("a later round changed the scorer, problem, fingerprint or objective.")
    title, defender = _defender(connection, study, round)
    held = round.ranking.apply(defender.score) if defender and defender.score else None
    stay = defender.ref if defender else None
    if challenger is None and round.failed == round.submitted > 0:
        return Decision("Every challenger failed.", stay)
    if challenger is None and round.pruned:
        rest = (
            " that ran to its end was feasible"
            if round.pruned < round.submitted
            else " ran to its end"
        )
        return Decision(f"No challenger{rest}: {round.pruned:,} pruned.", stay)
    if challenger is None:
        return Decision(
            "No challenger was feasible." if round.submitted else "No challengers.", stay
        )
    ref, score = EntryRef(round.id, challenger[0]), challenger[1]
    if round.repeats > 1 and defender and held and held.feasible:
        return _decide_noisy(connection, round, score, title, defender, held)
    if not round.ranking.unseats(score, held):
        assert held is not None
        return Decision(_why_not(score, held, title, round), stay)
    entry = get_entry(connection, ref)
    if defender is None or held is None:
        return Decision(
            f"The study had no incumbent, and {_number(score)} is its best.", ref, entry
        )
    if not held.feasible:
        return Decision(f"{_number(score)} is feasible, and the {title} is not.", ref, entry)
    return Decision(f"{_number(score)} beats the {title} at {_number(held)}.", ref, entry)


def _decide_noisy(
    connection: Connection, round: RoundRow, best: Score, title: str, rival: EntryRow, held: Score
) -> Decision:
    rule = round.ranking
    if not round.is_paired:
        scores = feasible_scores(connection, round)
        ranked = ((at, rule.apply(raw)) for at, raw in scores if at != round.defending_position)
        final = plan_final(ranked, held, rule, round.repeats, round.submitted)
        if not final.positions:
            return Decision(_why_not(best, held, title, round), rival.ref)
        return Decision("Its leaders are being measured afresh.", final=final)
    entries = (get_entry(connection, EntryRef(round.id, at)) for at in round.finalists or [0])
    measured_again = {e.position: (e, rule.apply(e.score)) for e in entries if e and e.score}
    finalists = [
        (position, score, load_pairs(entry.samples) if entry.key != rival.key else [])
        for position, (entry, score) in measured_again.items()
        if score.feasible
    ]
    if not finalists:
        return Decision("No leader was feasible when it was measured afresh.", rival.ref)
    position, evidence, is_promoted = confirmed(finalists, held, rule, round.submitted)
    entry, score = measured_again[position]
    pairs = len(load_pairs(entry.samples))
    measured = f"{evidence.gain:+.4g} ± {evidence.noise:.2g} over {pairs} paired repeats"
    if is_promoted:
        beats = f"{_number(score)} beats the {title} at {_number(held)}, by {measured}."
        return Decision(beats, entry.ref, entry)
    if not rule.unseats(score, held):
        return Decision(_why_not(score, held, title, round), rival.ref)
    gain = "is within the noise" if evidence.gain > 0 else "is not there when they take turns"
    gain = "is within the margin when they take turns" if evidence.is_convincing else gain
    lead = f"The best challenger's lead, {_number(score)} against the {title}'s {_number(held)},"
    return Decision(f"{lead} {gain}: {measured}.", rival.ref)


def _defender(
    connection: Connection, study: StudyRow, round: RoundRow
) -> tuple[str, EntryRow | None]:
    """The entry to beat, with a Score from this round's own context."""
    incumbent = get_entry(connection, study.incumbent_ref)
    again = _reference(connection, round, round.incumbent_position)
    baseline = _reference(connection, round, round.baseline_position)
    if incumbent and again and again.key == incumbent.key:
        incumbent = _scored(again, "incumbent")
    elif incumbent and (round.repeats > 1 or incumbent.context_id != round.context_id):
        raise CannotCompare("another round changed the incumbent while this one was measuring.")
    if baseline is None or (incumbent and (round.repeats > 1 or baseline.key == incumbent.key)):
        return "incumbent", incumbent
    entries = [_scored(baseline, "baseline"), incumbent]
    ranked = [(e, round.ranking.apply(e.score)) for e in entries if e and e.score]
    winner = best_of(ranked[:1], incumbent=ranked[-1], direction=round.ranking.direction)
    return ("baseline", baseline) if winner and winner[0] is baseline else ("incumbent", incumbent)


def _reference(connection: Connection, round: RoundRow, position: int | None) -> EntryRow | None:
    return None if position is None else get_entry(connection, EntryRef(round.id, position))


def _scored(entry: EntryRow, title: str) -> EntryRow:
    if entry.score is None:
        cause = f"the {title} could not be measured ({entry.status}: {entry.reason})."
        if title == "incumbent":
            cause += (
                " Its value is an earlier one. If it no longer fits the scorer, start a new study."
            )
        raise CannotCompare(cause)
    return entry


def _why_not(challenger: Score, held: Score, title: str, round: RoundRow) -> str:
    best = f"The best challenger, at {_number(challenger)},"
    if challenger.value == held.value:
        return f"{best} only ties with the {title}, which stays."
    if round.ranking.sign * challenger.value < round.ranking.sign * held.value:
        return f"{best} does not beat the {title} at {_number(held)}."
    return f"{best} is within the margin ({round.ranking.margin}) of {_number(held)}."


def _number(score: Score) -> str:
    return f"{score.value:.10g}"
