"""How each kind of component is called, and what it must give back."""

from synthcore.testing.trials.augmenter import AugmenterTrial
from synthcore.testing.trials.base import Trial
from synthcore.testing.trials.classifier import ClassifierTrial
from synthcore.testing.trials.gate import FilterTrial, ScorerTrial
from synthcore.testing.trials.generator import GeneratorTrial
from synthcore.testing.trials.language_model import LanguageModelTrial
from synthcore.testing.trials.query_strategy import QueryStrategyTrial
from synthcore.testing.trials.texts import EncoderTrial, StepTrial

__all__ = ["TRIALS", "ClassifierTrial", "Trial"]

TRIALS: dict[str, type[Trial]] = {
    "generator": GeneratorTrial,
    "scorer": ScorerTrial,
    "filter": FilterTrial,
    "feature-augmenter": AugmenterTrial,
    "classifier": ClassifierTrial,
    "encoder": EncoderTrial,
    "language-model": LanguageModelTrial,
    "step": StepTrial,
    "query-strategy": QueryStrategyTrial,
}
