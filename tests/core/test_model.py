import numpy as np
import pytest
from support import KeywordModel, examples_from, labelled_rows

from stancekit import InputError
from stancekit.core.answers import Answers


def test_a_score_that_is_not_a_number_never_becomes_a_label():
    answers = Answers.from_probabilities(np.array([[np.nan, np.nan], [0.2, 0.8]]), "m")
    assert answers.chosen.tolist() == [-1, 1]
    assert answers.failed.tolist() == [True, False]


def test_fewer_labels_share_the_whole_probability_and_keep_failures():
    examples = examples_from(labelled_rows(3))
    answers = KeywordModel(fails_on=["hate"]).with_labels(["Against", "pro"]).predict(examples)
    assert answers.chosen[:2].tolist() == [1, -1]
    assert answers.status[1] == "failed: boom"
    assert answers.probabilities[[0, 2]].sum(1) == pytest.approx(1)


@pytest.mark.parametrize("labels", [["favor"], ["favor", "maybe"], ["pro", "favor"]])
def test_labels_that_the_model_lacks_are_refused(labels):
    with pytest.raises(InputError, match="favor, against, neutral"):
        KeywordModel().with_labels(labels)
