"""The Measure dock's state: a measurement, the layers that show it, and its proofreading."""
