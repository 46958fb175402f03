"""A worked example: four weeks of a small coffee company, played through the real engine."""
