"""Folds, metrics, classifiers and the cached subset scorer. Labels are codes 0, 1, ... throughout."""

from biofs.scoring._folds import count_subjects, inner_folds, splits_of, stratified_folds
from biofs.scoring._forest import Forests
from biofs.scoring._logistic import LinearModel, Logistic
from biofs.scoring._metrics import METRICS, Predictions
from biofs.scoring._naive_bayes import NaiveBayes, NaiveBayesModel
from biofs.scoring._subsets import SubsetScorer
from biofs.scoring._svm import SVM, SVMModel
from biofs.scoring._tuning import SettingScorer

Classifier = Logistic | SVM | NaiveBayes
Model = LinearModel | SVMModel | NaiveBayesModel

__all__ = [
    "METRICS",
    "SVM",
    "Classifier",
    "Forests",
    "LinearModel",
    "Logistic",
    "Model",
    "NaiveBayes",
    "NaiveBayesModel",
    "Predictions",
    "SVMModel",
    "SettingScorer",
    "SubsetScorer",
    "count_subjects",
    "inner_folds",
    "splits_of",
    "stratified_folds",
]
