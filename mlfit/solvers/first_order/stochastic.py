"""Stochastic gradient descent."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from numpy.random import default_rng

from mlfit import limits, progress
from mlfit.arrays import Floats, Ints
from mlfit.execution.shuffle import shuffled
from mlfit.matrices.block import Block
from mlfit.objective.design import Design
from mlfit.objective.problem import Problem
from mlfit.solvers.first_order.descent import descend
from mlfit.solvers.run import Job

_UPDATES_PER_PASS = 128
_LEVEL, _HASTE, _MOST_EXTRA_PASSES = 0.03, 30, 50  # found by trial, on word counts, tf-idf and many levels
_GATHERED_BYTES = 1 << 24


def solve(job: Job) -> None:
    """With --learning-rate this is the textbook's rule. Otherwise the rate starts at 1 / curvature and
    falls with the root of the passes, and the answer is a running average, in which the noise cancels."""
    problem, settings, design = job.problem, job.settings, job.problem.objective.design
    if settings.sample_ratio:
        size = max(1, round(settings.sample_ratio * design.rows))
    else:
        size = min(settings.batch_size or min(max(design.rows // _UPDATES_PER_PASS, 16), 4096), design.rows)
    progress.log.info("sgd: batches of %d rows", size)
    look_every = math.ceil(min(design.rows, max(design.rows / 4, 100_000)) / size)
    averages = settings.learning_rate is None and problem.l1 is None  # an average has no exact zeros
    x: Floats = np.zeros(problem.size)
    answer, usual_curvature, schedule = x, 0.0, _Schedule(problem)
    for update, batch in enumerate(_batches(design, size, bool(settings.sample_ratio), settings.seed), 1):
        gradient = problem.batch_gradient(batch, x)
        if (rate := settings.learning_rate) is None:
            curvature = problem.batch_curvature(batch, gradient)
            usual_curvature += (curvature - usual_curvature) / update
            # A batch with an extreme row is far more curved than usual, and gets a shorter step.
            rate = 1 / (max(usual_curvature * schedule.divisor, curvature) or 1.0)
            if not problem.objective.loss.is_likelihood:
                rate = _safe_rate(problem, batch, x, gradient, rate)
        x = descend(problem, x, gradient, rate)
        answer = answer + (x - answer) * 4 / (update + 3) if averages else x
        job.monitor.step(answer, examine=update % look_every == 0)
        if update % look_every == 0:
            schedule.observe(job.monitor.cost)


class _Schedule:
    """The rate falls with the root of the passes. Most features of a wide model are rare, and so noisy:
    once its cost has levelled off, a few passes count many times over."""

    def __init__(self, problem: Problem) -> None:
        self._usage, self._is_wide = problem.usage, problem.size > limits.FACTORED
        self._extra_passes, self._last_look = 0.0, (0.0, math.inf)

    @property
    def divisor(self) -> float:
        return math.sqrt(1 + self._usage.passes + self._extra_passes)

    def observe(self, cost: float) -> None:
        passes, gain = self._usage.passes - self._last_look[0], self._last_look[1] - cost
        if self._is_wide and gain < _LEVEL * passes * abs(cost):
            self._extra_passes = min(self._extra_passes + _HASTE * passes, _MOST_EXTRA_PASSES)
        self._last_look = self._usage.passes, cost


def _safe_rate(problem: Problem, batch: Block, x: Floats, gradient: Floats, rate: float) -> float:
    """A user's loss, such as Poisson's, may curve without bound, so a step must at least help its own batch."""
    before = problem.objective.batch_cost(batch, problem.theta(x))
    for _ in range(50):
        if problem.objective.batch_cost(batch, problem.theta(descend(problem, x, gradient, 2 * rate))) <= before:
            break
        rate /= 2
    return rate


def _batches(design: Design, size: int, with_replacement: bool, seed: int) -> Iterator[Block]:
    """Many batches are gathered at once, as each gathering visits every block."""
    row_bytes = design.blocks.sum(lambda block: block.nbytes) / design.rows
    at_once = size * max(1, min(int(_GATHERED_BYTES / row_bytes), design.rows) // size)
    for rows in _draws(design.rows, at_once, with_replacement, seed):
        gathered, order = _gather(design, rows)
        for start in range(0, len(rows), size):
            yield gathered.take(np.sort(order[start : start + size]))


def _draws(rows: int, at_once: int, with_replacement: bool, seed: int) -> Iterator[Ints]:
    if with_replacement:
        generator = default_rng(seed)
        while True:
            yield generator.integers(rows, size=at_once)
    for epoch in itertools.count():
        for start in range(0, rows, at_once):
            yield shuffled(np.arange(start, min(start + at_once, rows)), rows, (seed, "epoch", epoch))


def _gather(design: Design, rows: Ints) -> tuple[Block, Ints]:
    """The rows in the order of the data, and where among them each one that was asked for is."""
    ascending = np.argsort(rows)
    firsts = np.cumsum([0, *design.block_rows])
    wanted = np.split(rows[ascending], np.searchsorted(rows[ascending], firsts[1:-1]))
    parts = design.blocks.map_indexed(lambda index, block: block.take(wanted[index] - firsts[index]))
    order = np.empty_like(ascending)
    order[ascending] = np.arange(len(rows))
    return Block.stack(parts.collect(lambda part: part)), order
