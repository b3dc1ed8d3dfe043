import subprocess
import sys

import pytest
from attrs import evolve
from synthcore_lora import Lora, PaperLora

from synthcore.contracts import Context, RecipeError, ResourceError, traits


def test_importing_the_plugin_loads_no_numerical_library():
    code = "import sys, synthcore_lora; sys.exit(bool({'torch', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_preset_has_the_published_settings_and_takes_changes():
    preset = PaperLora(epochs=5)
    assert (preset.rank, preset.learning_rate, preset.batch_size) == (16, 5e-5, 32)
    assert (PaperLora().epochs, preset.epochs) == (3, 5)
    assert Lora().learning_rate is None
    assert traits(preset) == traits(Lora())


@pytest.mark.parametrize(
    ("name", "value"),
    [("rank", 0), ("frozen_share", 1.0), ("learning_rate", 0.0), ("method", "half"), ("model", "")],
)
def test_values_out_of_range_are_refused(name, value):
    with pytest.raises(ValueError, match=name):
        Lora(**{name: value})


def test_check_names_each_mistake(tiny, tmp_path):
    options = tiny(modules=("q_lin", "ffn.lin1"))
    options.check()
    with pytest.raises(RecipeError, match="Did you mean 'q_lin'"):
        evolve(options, modules=("qlin",)).check()
    with pytest.raises(ResourceError, match="'abacus' is not available"):
        evolve(options, device="abacus").check()
    with pytest.raises(ResourceError, match=tmp_path.name):
        evolve(options, model=str(tmp_path)).check()


def test_fitting_prints_nothing(tiny, reviews, capfd, tmp_path):
    options = tiny(epochs=1)
    capfd.readouterr()
    options.fit(reviews(6), None, Context()).save(tmp_path)
    options.load(tmp_path)
    assert capfd.readouterr() == ("", "")
