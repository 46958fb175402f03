import pytest

from sequences.play import play
from sequences.steps import STEPS

ROUNDS = 10


@pytest.mark.slow
def test_any_sequence_of_steps_leaves_what_the_model_says(tmp_path):
    played = play(tmp_path / "project", seed=1, rounds=ROUNDS)
    assert {step.play.__name__ for step in STEPS} == set(played), "Give the missing step more weight, or more rounds."
