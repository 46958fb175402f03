import pytest

from sequences.feeds import KINDS
from sequences.play import play
from sequences.steps import STEPS

ROUNDS = 10


@pytest.mark.slow
def test_any_sequence_of_steps_leaves_what_the_model_says(tmp_path):
    played = play(tmp_path / "project", seed=1, rounds=ROUNDS, files=[file for file in KINDS if file != "Test_Sync"])
    assert {step.play.__name__ for step in STEPS} == set(played), "Give the missing step more weight, or more rounds."


@pytest.mark.slow
def test_a_synced_table_follows_the_model(tmp_path):
    play(tmp_path / "project", seed=2, rounds=6, files=["Test_Sync"])
