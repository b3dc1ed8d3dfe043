"""A trained model: scorer, calibration and decision rule; its storage and its use."""
