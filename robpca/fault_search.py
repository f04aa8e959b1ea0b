"""The stage that finds sensor faults: which rows it sees, and the order of its detectors."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from robpca.execution.runtime import one_blas_thread
from robpca.faults.departures import find_departures
from robpca.faults.edges import rows_at_edges
from robpca.faults.events import Faults
from robpca.faults.excerpt import even_rows
from robpca.faults.groups import are_independent_groups, group_attributes
from robpca.faults.history import History
from robpca.faults.holds import Holds
from robpca.faults.stuck import find_stuck
from robpca.faults.trend import find_trends
from robpca.job import Job
from robpca.models.normal.model import Normal
from robpca.numerics.arrays import Ints
from robpca.survey import Survey

CLOSER_LOOKS = 2  # at the holds of a long table: the rows that are added may show new ones
EDGE_SHARE = 0.25  # of the even rows, that those at sudden changes may add


def excerpt_rows(job: Job, model: Normal) -> Ints:
    """The rows in which sensor faults are sought: all, or else even stretches and those at sudden changes."""
    rows = even_rows(job.source.rows, len(job.tags), job.seed)
    if len(rows) == job.source.rows or not model.in_order:
        return rows
    return np.union1d(rows, rows_at_edges(job.source, model.kinds, model.scale, int(EDGE_SHARE * len(rows))))


@one_blas_thread()
def find_faults(job: Job, model: Normal, survey: Survey, looks: int = CLOSER_LOOKS) -> Faults:
    stamped, excerpt = job.timeline.direction, survey.excerpt
    direction = int(model.in_order) if stamped is None else stamped
    # A run means nothing where stamps show the rows to be shuffled. Without stamps, it still tells.
    if stamped == 0 or not (direction or len(survey.repeats.joined()[0].count)):
        return Faults(0)
    if stamped is None and job.source.rows < len(job.tags):  # samples, such as spectra, and no history
        return Faults(direction)
    history = History.of(excerpt, model, survey.verdicts, job.tags, job.source.take)
    holds = Holds.of(survey.repeats, excerpt.rows, excerpt.values, history.spread)
    held = np.array([tag.held for tag in job.tags])
    if stamped is None:
        held |= group_attributes(history, holds.longest().max(axis=0) > 0)
        direction *= not are_independent_groups(history)
    holds = holds.without(held)
    events = find_stuck(holds, history, survey.verdicts.row_flags, job.tags)
    if looks and len(more := excerpt.lacks(events, job.source.rows)):
        judged = model.inspect(job.source.take(more), job.timeline.follows(more))
        return find_faults(job, model, replace(survey, excerpt=excerpt.with_more(more, judged)), looks - 1)
    if not direction:
        return Faults(0, tuple(events))
    departures = find_departures(history, events, direction)
    events += [event for event in departures if not (event.code == "stuck" and held[event.column])]
    trends = find_trends(history, model.unexplained, events, direction)
    return Faults(direction, tuple(events), tuple(trends))
