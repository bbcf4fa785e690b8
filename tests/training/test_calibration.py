import numpy as np
import pytest
from scipy.special import softmax

from hf_textclf.spec.labels import Labels
from hf_textclf.spec.thresholds import cross_check_threshold, fit_cutoffs, fit_threshold
from hf_textclf.training.calibration import fit_blend


def test_the_blend_recovers_the_true_temperature_and_ignores_noise():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(5000, 4))
    targets = (softmax(logits, 1).cumsum(1) > rng.random((5000, 1))).argmax(1)
    assert fit_blend(
        [4 * logits, rng.normal(size=logits.shape)], targets, Labels(tuple(map(str, range(logits.shape[1]))))
    ).scales == pytest.approx([0.25, 0], abs=0.09)


def test_a_few_perfect_rows_do_not_make_a_model_certain():
    assert fit_blend([np.eye(2)[[0, 1] * 4]], np.array([0, 1] * 4), Labels(("a", "b"))).probabilities.max() < 0.95


def test_tuned_cutoffs_find_rare_tags():
    rng = np.random.default_rng(0)
    probabilities = rng.beta(0.08, 4, size=(8000, 30))  # 2% each
    tags = rng.random(probabilities.shape) < probabilities

    def f1(cutoffs):
        found = probabilities[4000:] >= cutoffs
        return 2 * (found & tags[4000:]).sum() / (found.sum() + tags[4000:].sum())

    assert f1(fit_cutoffs(probabilities[:4000], tags[:4000])) > f1(0.5) + 0.15


def test_the_threshold_holds_on_new_rows():
    rng = np.random.default_rng(0)
    confidence = rng.beta(4, 1, 21_000)
    right = rng.random(len(confidence)) < confidence
    answered = confidence[1000:] >= fit_threshold(confidence[:1000], right[:1000], 0.9)
    assert 0.895 < right[1000:][answered].mean() < 0.94
    assert right[cross_check_threshold(confidence, right, 0.9)].mean() == pytest.approx(0.9, abs=0.01)
    assert fit_threshold(np.array([0.99, 0.6]), np.array([False, True]), 0.9) > 0.99
