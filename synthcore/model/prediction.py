"""From batches of texts to probabilities, here or on a cluster."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from logging import getLogger

from attrs import evolve, frozen

from synthcore.contracts import Floats, Step
from synthcore.executors import ThreadExecutor, ray_executor, why_local
from synthcore.model.blend import Blend
from synthcore.model.calibration import Calibration
from synthcore.model.pipeline import Pipeline
from synthcore.session import Session
from synthcore.synthesis.steps import apply_all_steps

logger = getLogger("synthcore")


@frozen(eq=False)
class Predictor:
    """A model's parts, and the session that they run in."""

    steps: tuple[Step, ...]
    pipeline: Pipeline | Blend
    calibration: Calibration
    session: Session

    def probabilities(self, texts: Sequence[str]) -> Floats:
        """The calibrated probabilities of one batch, which depend on no other batch."""
        prepared = apply_all_steps(self.steps, texts, self.session)
        logits = self.pipeline.logits(prepared, self.session)
        return self.pipeline.target.link(self.calibration.apply(logits))

    def stream(self, batches: Iterable[Sequence[str]], ray: str | None) -> Iterator[Floats]:
        """Each batch's, in order. A cluster takes a batch for each of its CPUs in advance."""
        members = self.pipeline.members
        components = [
            *self.steps,
            *(one for member in members for one in member.learner.components),
        ]
        if ray and (reason := why_local(components)):
            logger.warning("The model is not sent to the cluster: %s.", reason)
            ray = None
        with ray_executor(ray, components) if ray else nullcontext(ThreadExecutor()) as executor:
            shared = evolve(self, session=executor.session_for(self.session))
            for _, found in executor.map(Predictor.probabilities, shared, batches, in_order=True):
                yield found
