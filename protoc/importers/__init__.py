"""Turns models that were trained with other tools into a `Model`."""
