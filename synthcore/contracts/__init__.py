"""Everything that a plugin needs from the core. Importing it loads no numerical library."""

from synthcore.contracts.context import Context, Progress, no_progress
from synthcore.contracts.errors import (
    DataError,
    PluginError,
    RecipeError,
    ResourceError,
    SynthcoreError,
    suggest,
)
from synthcore.contracts.hooks import KINDS, PLUGIN_API, HookSpecs, hookimpl
from synthcore.contracts.language import (
    Asker,
    Completion,
    Failure,
    FailureKind,
    LanguageModel,
    Reply,
    Request,
)
from synthcore.contracts.parents import Pick, pick_parents
from synthcore.contracts.protocols import (
    Classifier,
    Encoder,
    FeatureAugmenter,
    Filter,
    FittedClassifier,
    FittedEncoder,
    Generator,
    Scorer,
    Step,
)
from synthcore.contracts.readers import InputFile, Reader, Record
from synthcore.contracts.search import Advice, Effort, Profile, Proposal
from synthcore.contracts.traits import Traits, traits
from synthcore.contracts.values import (
    Bools,
    Candidates,
    Draft,
    Examples,
    Floats,
    Ints,
    Reject,
    Rows,
    Vectors,
)

__all__ = [
    "KINDS",
    "PLUGIN_API",
    "Advice",
    "Asker",
    "Bools",
    "Candidates",
    "Classifier",
    "Completion",
    "Context",
    "DataError",
    "Draft",
    "Effort",
    "Encoder",
    "Examples",
    "Failure",
    "FailureKind",
    "FeatureAugmenter",
    "Filter",
    "FittedClassifier",
    "FittedEncoder",
    "Floats",
    "Generator",
    "HookSpecs",
    "InputFile",
    "Ints",
    "LanguageModel",
    "Pick",
    "PluginError",
    "Profile",
    "Progress",
    "Proposal",
    "Reader",
    "RecipeError",
    "Record",
    "Reject",
    "Reply",
    "Request",
    "ResourceError",
    "Rows",
    "Scorer",
    "Step",
    "SynthcoreError",
    "Traits",
    "Vectors",
    "hookimpl",
    "no_progress",
    "pick_parents",
    "suggest",
    "traits",
]
