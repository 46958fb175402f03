"""Grifo lands YAML-declared sources in Bronze and audits each batch before anyone can read it."""

__version__ = "0.1.0"
