"""What `fill` did and how far it can be trusted, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..runtime.answers import Answers
from ..spec.labels import Labels, are_equal
from ..spec.language import translated
from ..spec.plain_text import Section
from ..spec.report import Scores
from ..spec.thresholds import Floats, fit_threshold
from ..tables.examples import Examples
from ..tables.guesses import SUMMARY_TITLE
from ..tables.splits import fold_numbers

_LEAST_TRUSTED = 20  # answers, for a share of them to mean anything
_WEAK_CLASSES, _FEW_ROWS = 8, 10


@dataclass(frozen=True)
class Outcome:
    labels: Labels
    given: NDArray[np.bool_]  # by people, (rows, labels)
    guessed: NDArray[np.bool_]  # and written, (rows, labels)
    guess_scores: Floats  # of all rows that were guessed at, written or not
    left_blank: int
    disputed: int
    was_reviewed: bool
    scores: Scores | None
    held_out: tuple[Examples, Answers] | None  # labelled rows, answered by a model that had not seen them
    labelled: Examples | None


def certainty(probabilities: Floats, chosen: NDArray[np.bool_]) -> Floats:
    """Of each row's `chosen` labels: a class's probability, or that of the least certain decision on a tag."""
    return np.asarray(np.where(chosen, probabilities, 1 - probabilities).min(axis=1))


def summary_of(outcome: Outcome) -> list[Section]:
    sections = [_work(outcome), _trust(outcome), _weak_classes(outcome), _more_labels(outcome), _counts(outcome)]
    return [
        Section(
            translated(found.title),
            list(map(translated, found.sentences)),
            [list(map(translated, row)) for row in found.rows[:1]] + found.rows[1:],
        )
        for found in sections
        if found.sentences or found.rows
    ]


def _work(outcome: Outcome) -> Section:
    order, checked, guess = map(translated, ("check_order", "guess_checked", "model_guess"))
    sentences = [
        f"People labelled {len(outcome.given):,} row(s). The model guessed {len(outcome.guessed):,}, "
        f"and left {outcome.left_blank:,} blank.",
        f"Sort by {order} and look at the first rows. Correct a wrong label where it stands; "
        f"if it is right, type x under {checked}. Then fill this file again.",
        f"Keep the column {guess}: it is how the next round tells guesses from your labels.",
    ]
    if outcome.disputed:
        sentences.append(
            f"The model disputes {outcome.disputed:,} of your own labels. "
            "They are unchanged, and ranked among the guesses."
        )
    return Section(SUMMARY_TITLE, sentences, [])


def _trust(outcome: Outcome) -> Section:
    if outcome.scores is None:
        return Section("How right the guesses are", ["There are too few labelled rows to tell."], [])
    scores, (low, high) = outcome.scores, outcome.scores["accuracy_interval"]
    sentences = [
        f"Expect {scores['accuracy']:.0%} of the guesses to be right: between {low:.0%} and {high:.0%}, "
        f"judged on {scores['rows']:,} labelled rows that the model was not shown."
    ]
    if outcome.held_out is None:
        sentences.append("That is from the model's own training data. Label some rows of this sheet to check it here.")
    elif outcome.was_reviewed:
        sentences.append(
            "The rows that you checked are the hard ones, so this understates how right the other guesses are."
        )
    return Section("How right the guesses are", [*sentences, *_trusted_shares(outcome)], [])


def _trusted_shares(outcome: Outcome) -> Iterator[str]:
    if outcome.held_out is None or not len(outcome.guess_scores):
        return
    (rows, answers), labels = outcome.held_out, outcome.labels
    predictions = labels.predictions(answers.probabilities)
    confidence = certainty(answers.probabilities, labels.indicators(predictions))
    right = are_equal(rows.labels.adopt(predictions), rows.targets)
    for precision in (0.9, 0.95):
        least = np.ceil(100 * fit_threshold(confidence, right, precision)) / 100
        if np.count_nonzero(confidence >= least) < _LEAST_TRUSTED:
            yield f"No guesses can yet be shown to be {precision:.0%} right."
        elif (share := np.mean(outcome.guess_scores >= least)) == 1:
            yield f"Taken together, all the guesses can be trusted to be {precision:.0%} right."
        else:
            yield (
                f"{share:.0%} of the guesses can be trusted to be {precision:.0%} right: "
                f"those with a score of {least:.2f} or more."
            )


def _weak_classes(outcome: Outcome) -> Section:
    scores, rows = outcome.scores or {}, []
    classes = [(index, entry) for index, entry in enumerate(scores.get("classes", ())) if entry["support"]]
    for index, entry in sorted(classes, key=lambda found: found[1]["f1"])[:_WEAK_CLASSES]:
        if entry["f1"] < min(0.9, scores["weighted_f1"]):
            mistakes = np.array(scores["confusion"][index] if "confusion" in scores else [0])
            mistakes[index : index + 1] = 0
            taken_for = scores["classes"][mistakes.argmax()]["label"] if mistakes.any() else ""
            rows.append(
                [
                    entry["label"],
                    entry["support"],
                    f"{entry['recall']:.0%}",
                    f"{entry['precision']:.0%}",
                    int(mistakes.max()) or "",
                    taken_for,
                ]
            )
    header = ["label", "rows judged", "share found", "share right", "times confused", "confused with"]
    return Section("The weakest labels", [], [header, *rows] if rows else [])


def _more_labels(outcome: Outcome) -> Section:
    """A cheap model's gain from the second half of the labels stands for ours from as many again."""
    if (rows := outcome.labelled) is None or len(np.unique(rows.groups)) < 40:
        return Section(
            "Would more labels pay?", ["Yes: label at least a few hundred rows."] * (outcome.held_out is not None), []
        )
    from ..evaluation.baselines import tfidf_predictions

    rows = rows.sample(4000)
    folds, gains = fold_numbers(rows, 10, 0), []
    for fold in range(5):
        scored, others = rows.select(folds % 5 == fold), folds % 5 != fold
        whole, *halves = (
            are_equal(tfidf_predictions(rows.select(mask), scored)[1], scored.targets).mean()
            for mask in (others, others & (folds < 5), others & (folds >= 5))
        )
        # As a share of its mistakes, of which it makes more than we do.
        gains.append((whole - np.mean(halves), 1 - np.mean(halves)))
    gain, error = np.mean(gains, axis=0)
    points = 100 * gain / max(error, 1e-9) * (1 - (outcome.scores or {}).get("accuracy", 0))
    sentences = [
        f"Yes. Going by how a simple model gains from your labels, twice as many would add about {points:.0f} points."
        if points >= 1.5
        else "Little. Going by how a simple model gains from your labels, twice as many would add a point at most."
    ]
    if few := np.count_nonzero(outcome.given.sum(axis=0) < _FEW_ROWS):
        sentences.append(f"{few:,} label(s) have under {_FEW_ROWS} rows. More of those would pay most.")
    return Section("Would more labels pay?", sentences, [])


def _counts(outcome: Outcome) -> Section:
    given, guessed = outcome.given.sum(axis=0), outcome.guessed.sum(axis=0)
    rows = [
        [outcome.labels.names[i], int(given[i]), int(guessed[i]), int(given[i] + guessed[i])]
        for i in np.argsort(-given - guessed, kind="stable")
    ]
    return Section("Rows for each label", [], [["label", "by people", "guessed", "together"], *rows])
