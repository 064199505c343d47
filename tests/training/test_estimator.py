import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from protoc.estimators import ProtoNN
from training.support import blobs, quick

X, Y = blobs(rows=150)


def estimator(**parameters):
    return ProtoNN(**quick(steps=60).fixed | parameters)


# As text, "10" sorts before "9", but the model sorts labels that are numbers by value.
@pytest.mark.parametrize("labels", [[10, 9, -1], ["10", "9", "007"], ["b", "c", "a"], [1.0, 3, 2]])
def test_it_answers_with_the_users_labels(labels):
    y = np.array(labels)[Y]
    fitted = estimator(class_weight={labels[0]: 2}).fit(X, y)
    shares = fitted.predict_proba(X)
    assert np.mean(fitted.predict(X) == y) > 0.98
    assert (fitted.classes_[shares.argmax(axis=1)] == fitted.predict(X)).all()
    assert shares.sum(axis=1) == pytest.approx(1)


def test_it_yields_a_model_and_its_embedding():
    fitted = estimator(budget="1kB", board="uno", width=2).fit(X, Y)
    assert (fitted.model_.limits.budget, fitted.settings_["width"]) == (1024, 2)
    assert fitted.transform(X).shape == (150, 2)
    assert (pickle.loads(pickle.dumps(fitted)).transform(X) == fitted.model_.transform(X)).all()
    with pytest.raises(NotFittedError):
        clone(fitted).predict(X)
    with pytest.raises(ValueError, match="expecting 4 features"):
        fitted.predict(X[:, :3])


def test_it_works_in_a_pipeline_under_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), estimator(solver="ridge", gamma=1, penalty=1))
    search = GridSearchCV(pipeline, {"protonn__prototypes": [3, 6]}, cv=2).fit(X, Y)
    assert search.best_score_ > 0.95
