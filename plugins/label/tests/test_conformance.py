from synthcore import testing


def test_the_plugin_adds_a_command_and_no_component():
    assert not testing.announced("synthcore_label")


def test_the_plugin_imports_lightly():
    testing.check_light_import("synthcore_label")
