"""The singer classifiers of Anand Pol's thesis: SVC, ANN and XGBoost with its settings, and its cosine scores."""

import warnings
from typing import Any

import numpy as np

from vecraga.learning.neighbours import nearest
from vecraga.numerics import means_by, unit
from vecraga.runtime.workers import run_in_worker

CLASSIFIERS = ("svc", "ann", "xgboost")
SCORES = ("centroid", "max", "mean", "top5")
"""The thesis's scores: cosine to a singer's centroid, or the best, mean or top-5 mean cosine to their windows."""


def cross_classify_apart(
    features: np.ndarray, labels: np.ndarray, folds: np.ndarray
) -> dict[str, np.ndarray]:
    """`cross_classify` for a process that has FAISS: XGBoost brings an OpenMP runtime of its own."""
    return run_in_worker(f"{__name__}:cross_classify", features, labels, folds)


def cross_classify(features: np.ndarray, labels: np.ndarray, folds: np.ndarray) -> dict[str, np.ndarray]:
    """Each classifier's label for every row, fitted without that row's fold."""
    answers = {classifier: np.empty_like(labels) for classifier in CLASSIFIERS}
    for fold in np.unique(folds):
        test = folds == fold
        for classifier, answer in answers.items():
            answer[test] = classify(classifier, features[~test], labels[~test], features[test])
    return answers


def classify(classifier: str, train: np.ndarray, labels: np.ndarray, test: np.ndarray) -> np.ndarray:
    """The label of each row of `test`, by a classifier fitted on the standardised rows of `train`."""
    from sklearn.exceptions import ConvergenceWarning

    classes, targets = np.unique(labels, return_inverse=True)
    if len(classes) == 1:
        return np.repeat(classes, len(test))
    train, test = standardised(train, test)
    model = _unfitted(classifier, rows=len(train), features=train.shape[1], binary=len(classes) == 2)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return classes[model.fit(train, targets).predict(test)]


def standardised(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both [rows, features] arrays, scaled by the mean and deviation of the training split alone."""
    mean, deviation = train.mean(axis=0), train.std(axis=0)
    deviation[deviation < 1e-12] = 1
    return (train - mean) / deviation, (test - mean) / deviation


def _unfitted(classifier: str, *, rows: int, features: int, binary: bool) -> Any:
    if classifier == "svc":
        from sklearn.svm import SVC

        # The thesis's gamma is 0.01 for 30 features. Distances grow with their number.
        return SVC(C=100, gamma=0.3 / features)
    if classifier == "ann":
        from sklearn.neural_network import MLPClassifier

        return MLPClassifier(
            (128, 64, 32) if binary else (512, 256, 128, 64, 32),
            activation="tanh" if binary else "relu",
            batch_size=min(rows, 4 if binary else 32),
            learning_rate_init=0.001,
            max_iter=100,
            random_state=0,
        )
    from xgboost import XGBClassifier

    return XGBClassifier(random_state=0)


def classify_by_cosine(train: np.ndarray, labels: np.ndarray, test: np.ndarray, *, score: str) -> np.ndarray:
    """The label of each test row, for features of any kind, with no whitening or calibration."""
    names, singers = np.unique(labels, return_inverse=True)
    train, test = unit(train), unit(test)
    if score in ("centroid", "mean"):
        means = means_by(train, singers)
        return names[nearest(test, unit(means) if score == "centroid" else means, 1)[1][:, 0]]
    windows, count = (train[singers == singer] for singer in range(len(names))), 5 if score == "top5" else 1
    scores = [nearest(test, own, min(len(own), count))[0].mean(axis=1) for own in windows]
    return names[np.argmax(scores, axis=0)]
