"""Cases that other tools have got wrong, and that the tests of single parts leave out."""

import numpy as np

import crnsim as crn
from crnsim.actors.fusion.screen import Screen


class RejectsAll(Screen):
    def screened(self, reports):
        return np.full_like(reports.energy, np.nan)


def test_a_center_that_rejects_every_user_declares_busy():
    scenario = crn.Scenario(fusion=[RejectsAll(), "ds"], primary={"busy": 0}, slots=50)
    decisions = crn.run(scenario).table("decisions")
    rejecting = decisions["rule"] == "rejects_all"
    assert decisions["declared_busy"][rejecting].tolist() == [True] * 50
    assert not decisions["declared_busy"][~rejecting].all()
    assert np.isfinite(decisions["score"]).all()


def test_sources_that_are_all_wholly_discounted_leave_ignorance_and_a_score_for_busy():
    masses = crn.fusion.combine_masses([0.1, 0], [0.9, 1], discount=1)
    assert masses == (0, 0, 1, 0, 0)
