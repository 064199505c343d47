"""Training is a line of steps, each a function of the one before.

    prepare → plan → search → fit → measure → calibrate

`tune` follows the same line with a longer search.
"""

from typing import Any

from protoc.data.dataset import Dataset
from protoc.support.limits import Limits
from protoc.training.finish import Trained, finish
from protoc.training.parts.devices import one_thread
from protoc.training.parts.fit import Progress
from protoc.training.plan import plan
from protoc.training.prepare.task import Options, prepare
from protoc.training.search.climb import search
from protoc.training.settings import Settings


def train(
    data: Dataset,
    limits: Limits | None = None,
    settings: Settings | None = None,
    *,
    method: str = "protonn",
    on_progress: Progress = lambda done: None,
    **options: Any,
) -> Trained:
    """The most accurate model within the limits or, with no budget, the smallest that is as good.

    The `options` are the fields of `Options`.
    """
    with one_thread():
        task = prepare(data, limits or Limits(smallest=True), Options(**options))
        folds, designs = plan(task, [method], settings or Settings())
        found = search(designs, folds, on_progress)
        return finish(found, lambda done: on_progress(found.spent + (1 - found.spent) * done))
