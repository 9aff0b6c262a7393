"""The training loop, with weight averaging, early stopping and resuming."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from elcore.tagger.embedder import FeatureTable

_AVERAGE_EVERY = 8  # steps
_WARM_UP = 0.05  # of all steps
_REPORT_EVERY = 60  # seconds


class Task(Protocol):
    """One thing to learn. Tasks may share parameters; their batches are shuffled together."""

    name: str

    @property
    def module(self) -> nn.Module: ...

    def batches(self, rng: np.random.Generator) -> Sequence[Any]:
        """Return one epoch's batches, as small descriptions that `loss` understands."""

    def loss(self, batch: Any) -> Tensor: ...

    def dev_score(self) -> float | None:
        """Return a score between 0 and 1, or None without dev data. The module is in evaluation mode."""


@dataclass(frozen=True)
class Schedule:
    epochs: int
    patience: int  # Epochs without a better dev score before training stops.
    rate: float
    table_rate: float = 0.0  # For feature tables, whose rows are seldom updated.
    pretrained_rate: float = 0.0  # For the parameters of a pretrained network.
    weight_decay: float = 0.01
    average_epochs: float = 1.0  # How far back the average of the weights reaches.


@dataclass
class Progress:
    epoch: int = 0
    steps: int = 0
    best_epoch: int = 0
    best_scores: dict[str, float] = field(default_factory=dict)


class Trainer:
    """Leaves the tasks' modules in evaluation mode, with the averaged weights that did best on dev data."""

    def __init__(self, tasks: Sequence[Task], schedule: Schedule, seed: int, report: Callable[[str], None]) -> None:
        self.tasks, self.schedule, self.seed, self.report = tasks, schedule, seed, report
        self.modules = nn.ModuleList(task.module for task in tasks)
        named = {name: value for name, value in self.modules.named_parameters() if value.requires_grad}
        tables = [module.weight for module in self.modules.modules() if isinstance(module, FeatureTable)]
        tables = [table for table in tables if table.requires_grad]
        self.parameters: list[Tensor] = list(named.values())
        self.dense = [value for value in self.parameters if all(value is not table for table in tables)]
        pretrained = [value for name, value in named.items() if ".encoder.network." in name]
        own = [value for value in self.dense if all(value is not other for other in pretrained)]
        groups = [{"params": own, "lr": schedule.rate}, {"params": pretrained, "lr": schedule.pretrained_rate}]
        self.optimizers: list[torch.optim.Optimizer] = [
            torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)
        ]
        if tables:
            self.optimizers.append(torch.optim.SparseAdam(tables, schedule.table_rate))
        self.rates = [
            (index, place, group["lr"])
            for index, optimizer in enumerate(self.optimizers)
            for place, group in enumerate(optimizer.param_groups)
        ]
        self.average, self.best = _copies(self.parameters), _copies(self.parameters)
        self.progress = Progress()

    def fit(self, checkpoint: Path | None = None) -> Progress:
        """Train. With a `checkpoint`, save there after each epoch, and go on from there if it exists."""
        if checkpoint and checkpoint.exists():
            self._restore(checkpoint)
            self.report(f"Resuming after epoch {self.progress.epoch}.")
        progress = self.progress
        while progress.epoch < self.schedule.epochs and progress.epoch - progress.best_epoch < self.schedule.patience:
            started = time.monotonic()
            loss = self._run_epoch()
            progress.epoch += 1
            with self._averaged():
                scores = {task.name: score for task in self.tasks if (score := task.dev_score()) is not None}
            if sum(scores.values()) >= sum(progress.best_scores.values()):
                progress.best_epoch, progress.best_scores = progress.epoch, scores
                _assign(self.best, self.average)
            if checkpoint:
                self._save(checkpoint)
            dev = ", ".join(f"{name} {100 * score:.2f}" for name, score in scores.items()) or "none"
            seconds = time.monotonic() - started
            self.report(f"Epoch {progress.epoch}/{self.schedule.epochs}: loss {loss:.4f}, dev {dev}, {seconds:.0f} s")
        _assign(self.parameters, self.best)
        self.modules.eval()
        return progress

    def _run_epoch(self) -> float:
        # Seeding each epoch anew makes a resumed run the same as an undisturbed one.
        rng = np.random.default_rng([self.seed, self.progress.epoch])
        torch.manual_seed(int(rng.integers(2**62)))
        batches = [(task, batch) for task in self.tasks for batch in task.batches(rng)]
        self.modules.train()
        total, reported = 0.0, time.monotonic()
        for step, index in enumerate(rng.permutation(len(batches))):
            task, batch = batches[index]
            loss = task.loss(batch)
            loss.backward()
            self._step((self.progress.epoch + (step + 0.5) / len(batches)) / self.schedule.epochs)
            if self.progress.steps % _AVERAGE_EVERY == 0:
                self._update_average(len(batches))
            total += loss.item()
            if time.monotonic() - reported > _REPORT_EVERY:
                reported = time.monotonic()
                self.report(f"  batch {step + 1}/{len(batches)}: loss {total / (step + 1):.4f}")
        self._update_average(len(batches))
        return total / len(batches)

    def _step(self, done: float) -> None:
        """Update the weights, at a rate that rises and then falls to zero as `done` goes to 1."""
        share = min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        for optimizer, group, rate in self.rates:
            self.optimizers[optimizer].param_groups[group]["lr"] = rate * share
        nn.utils.clip_grad_norm_(self.dense, 1.0)
        for each in self.optimizers:
            each.step()
            each.zero_grad()
        self.progress.steps += 1

    @torch.no_grad()
    def _update_average(self, steps_per_epoch: int) -> None:
        reach = min(self.schedule.average_epochs * steps_per_epoch, self.progress.steps / 4)
        for average, value in zip(self.average, self.parameters, strict=True):
            average.lerp_(value, min(1.0, _AVERAGE_EVERY / reach))

    @contextmanager
    def _averaged(self) -> Iterator[None]:
        current = _copies(self.parameters)
        _assign(self.parameters, self.average)
        self.modules.eval()
        with torch.no_grad():
            yield
        _assign(self.parameters, current)

    def _save(self, checkpoint: Path) -> None:
        state = {
            "weights": [[value.detach() for value in values] for values in (self.parameters, self.average, self.best)],
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers],
            "progress": asdict(self.progress),
        }
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        torch.save(state, checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)

    def _restore(self, checkpoint: Path) -> None:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        for ours, stored in zip((self.parameters, self.average, self.best), state["weights"], strict=True):
            _assign(ours, stored)
        for optimizer, stored in zip(self.optimizers, state["optimizers"], strict=True):
            optimizer.load_state_dict(stored)
        self.progress = Progress(**state["progress"])


def _copies(values: Sequence[Tensor]) -> list[Tensor]:
    return [value.detach().clone() for value in values]


@torch.no_grad()
def _assign(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)
