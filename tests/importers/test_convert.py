"""Models fitted with scikit-learn or torch answer as before, or are refused by name."""

import numpy as np
import pandas as pd
import pytest
import torch
from commands import protoc as run
from commands import succeed
from models import digits
from sklearn.datasets import load_wine, make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid, NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.svm import SVC
from torch import nn

import protoc
from protoc.program import simulator
from protoc.quantizer import quantize

WINE, GRAPES = load_wine(return_X_y=True)
GRAPES = np.array(["barolo", "grignolino", "barbera"])[GRAPES]
BETWEEN_WINES = (WINE + WINE[np.random.default_rng(0).permutation(len(WINE))] * 0.7) / 1.7


@pytest.mark.parametrize(
    "steps",
    [
        [KNeighborsClassifier(3)],
        [NearestCentroid()],
        [StandardScaler(), KNeighborsClassifier(5, weights="distance")],
        [MinMaxScaler(), "passthrough", PCA(5, whiten=True), KNeighborsClassifier(4)],
        [LinearDiscriminantAnalysis(), NearestCentroid(shrink_threshold=0.1)],
        [StandardScaler(), NeighborhoodComponentsAnalysis(3, max_iter=5), KNeighborsClassifier(1)],
    ],
    ids=lambda steps: "-".join(type(step).__name__ for step in steps),
)
def test_a_pipeline_answers_as_before_in_floats_and_nearly_so_in_integers(steps, tmp_path):
    source = make_pipeline(*steps).fit(WINE, GRAPES)
    protoc.convert(source, WINE).save(tmp_path / "model.pt")
    model = protoc.load(tmp_path / "model.pt")
    expected = source.predict(BETWEEN_WINES)
    assert (model.predict(BETWEEN_WINES) == expected).all()
    on_chip = np.array(model.labels)[simulator.predict(quantize(model).program, BETWEEN_WINES)]
    assert np.mean(on_chip == expected) > 0.94


def test_centroids_keep_only_the_directions_that_tell_them_apart():
    x, y, others, _ = digits()
    source = NearestCentroid().fit(x + np.eye(len(x), 64), y)
    model = protoc.convert(source, x, y)
    assert model.transform(others).shape[1] == 9
    assert np.mean(model.predict(others) == source.predict(others)) > 0.995


def test_a_data_frame_names_the_features_and_must_keep_their_order():
    frame = pd.DataFrame(WINE[:, :3], columns=["alcohol", "acid", "ash"])
    source = make_pipeline(StandardScaler(), NearestCentroid()).fit(frame, GRAPES)
    assert protoc.convert(source, frame).feature_names == ("alcohol", "acid", "ash")
    with pytest.raises(protoc.ProtocError, match="in their order"):
        protoc.convert(source, frame[["ash", "acid", "alcohol"]])


@pytest.mark.parametrize(
    ("steps", "named"),
    [
        ([SVC()], "SVC cannot"),
        ([RobustScaler(), NearestCentroid()], "RobustScaler cannot"),
        ([MinMaxScaler(clip=True), NearestCentroid()], "clip=True"),
        ([KNeighborsClassifier(p=1)], "p=1"),
        ([KNeighborsClassifier(metric="cosine")], "cosine"),
        ([KNeighborsClassifier(weights=np.exp)], "weights"),
        ([NearestCentroid(metric="manhattan")], "manhattan"),
        ([NearestCentroid(priors="empirical")], "priors"),
    ],
)
def test_other_estimators_are_refused_by_name(steps, named):
    with pytest.raises(protoc.ProtocError, match=named):
        protoc.convert(make_pipeline(*steps).fit(WINE, GRAPES), WINE)


def test_an_unfitted_estimator_and_the_wrong_rows_are_explained():
    with pytest.raises(protoc.ProtocError, match="not been fitted"):
        protoc.convert(NearestCentroid(), WINE)
    with pytest.raises(protoc.ProtocError, match="takes 13 features"):
        protoc.convert(NearestCentroid().fit(WINE, GRAPES), WINE[:, 1:])


def test_rows_that_miss_a_class_and_strange_labels_are_refused():
    source = KNeighborsClassifier(1).fit(WINE, GRAPES)
    with pytest.raises(protoc.ProtocError, match='no row of the class "barbera"'):
        protoc.convert(source, WINE[:50])
    with pytest.raises(protoc.ProtocError, match='label "0", which the estimator lacks'):
        protoc.convert(source, WINE, np.zeros(len(WINE)))


def test_a_source_that_answers_otherwise_fails_the_check():
    source = NearestCentroid().fit(WINE, GRAPES)
    source.predict = lambda x: np.full(len(x), "barolo")
    with pytest.raises(protoc.ProtocError, match=r"only .* agree with the source's own answers"):
        protoc.convert(source, WINE, GRAPES)


NETWORKS = {
    "mlp": lambda: (
        (64,),
        [nn.BatchNorm1d(64), nn.Linear(64, 24), nn.ReLU(), nn.BatchNorm1d(24), nn.Linear(24, 12)],
    ),
    "image": lambda: (
        (1, 8, 8),
        [
            nn.Sequential(nn.Conv2d(1, 6, 3, padding=1), nn.BatchNorm2d(6), nn.MaxPool2d(2)),
            *(nn.ReLU(), nn.Conv2d(6, 8, (3, 1), padding="same", bias=False), nn.ReLU6()),
            *(nn.AvgPool2d((2, 1)), nn.Flatten(), nn.Dropout(), nn.Linear(64, 16), nn.ReLU()),
        ],
    ),
    "signal": lambda: (
        (4, 16),
        [
            *(nn.Conv1d(4, 10, 3, stride=2, padding=1), nn.ReLU(), nn.BatchNorm1d(10)),
            *(nn.Conv1d(10, 8, 3, padding=1), nn.AdaptiveAvgPool1d(4), nn.Flatten()),
        ],
    ),
}


@pytest.mark.filterwarnings("ignore:The converted model takes")
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_embeds_as_in_torch(name):
    torch.manual_seed(0)
    shape, modules = NETWORKS[name]()
    x, y, _, _ = digits()
    x = torch.tensor((x[:400] - 5) / 4).reshape(-1, *shape)
    network = nn.Sequential(*modules)
    network(x)  # moves the batch norms off their neutral start
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.weight.data.uniform_(-1, 2)

    model = protoc.convert(network, x, y[:400])
    assert network.training
    rows = x.movedim(1, -1).flatten(1).numpy()
    errors = np.abs(model.transform(rows) - network.eval()(x).detach().numpy()).max(axis=1)
    assert np.median(errors) < 0.005  # The highest readings are clipped.
    on_chip = simulator.predict(quantize(model).program, rows)
    assert np.mean(on_chip == model.scores(rows).argmax(axis=1)) > 0.9


def trained(x, classes, *modules, steps=150, loss=nn.functional.cross_entropy):
    network, x = nn.Sequential(*modules), torch.tensor(x, dtype=torch.float32)
    optimizer = torch.optim.Adam(network.parameters(), 0.02)
    for _ in range(steps):
        optimizer.zero_grad()
        loss(network(x), torch.tensor(classes)).backward()
        optimizer.step()
    return network


def outputs_of(network, x):
    return network(torch.tensor(x, dtype=torch.float32)).detach().numpy()


@pytest.fixture(scope="module")
def lopsided():
    """A classifier of overlapping classes of unequal size, which their means tell apart badly."""
    torch.manual_seed(0)
    x, y = make_classification(
        3000, 8, n_informative=6, n_classes=3, weights=[0.8, 0.15], flip_y=0.05, random_state=0
    )
    modules = nn.Linear(8, 12), nn.ReLU(), nn.Linear(12, 3)
    return trained(x[:1000], y[:1000], *modules), x[:1000], y[:1000], x[1000:]


@pytest.mark.parametrize("names", [[0, 1, 2], [1, 2, 10], ["a", "b", "c"], ["rest", "up", "down"]])
def test_a_classifier_keeps_its_own_answers(lopsided, names, tmp_path):
    network, x, y, unseen = lopsided
    protoc.convert(network, x, np.array(names)[y]).save(tmp_path / "model.pt")
    model = protoc.load(tmp_path / "model.pt")
    expected = np.array(names)[outputs_of(network, unseen).argmax(axis=1)]
    assert np.mean(model.predict(unseen) == expected) > 0.998
    assert model.notes["classifier"] and model.notes["agreement"] > 0.998
    on_chip = np.array(model.labels)[simulator.predict(quantize(model).program, unseen)]
    assert np.mean(on_chip == expected.astype(str)) > 0.985


@pytest.mark.parametrize("ending", [nn.Softmax(1), nn.Sequential(nn.LogSoftmax(-1)), nn.ReLU()])
def test_a_classifier_may_end_in_probabilities_or_ties_and_needs_no_labels(lopsided, ending):
    network, x, _, unseen = lopsided
    lower = nn.Linear(3, 3)
    lower.weight.data, lower.bias.data = torch.eye(3), torch.full([3], -2.0)
    network = nn.Sequential(network, lower, ending)
    model = protoc.convert(network, x, classifier=True)
    assert np.mean(model.predict(unseen) == outputs_of(network, unseen).argmax(axis=1)) > 0.998


def test_the_keyword_settles_what_a_network_is(lopsided):
    network, x, y, unseen = lopsided
    embedding = protoc.convert(network, x, y, classifier=False)
    assert np.allclose(embedding.transform(x), outputs_of(network, x), atol=0.2)
    assert np.mean(embedding.predict(unseen) == outputs_of(network, unseen).argmax(axis=1)) < 0.95

    with pytest.warns(UserWarning, match="taken for an embedding.*classifier=True"):
        doubtful = protoc.convert(network, x, (y + 1) % 3)
    assert not doubtful.notes["classifier"]
    forced = protoc.convert(network, x, (y + 1) % 3, classifier=True)
    assert (forced.predict(x) == outputs_of(network, x).argmax(axis=1)).all()
    with pytest.raises(protoc.ProtocError, match="has 3 and y has 2 classes"):
        protoc.convert(network, x, y > 0, classifier=True)


def test_an_embeddings_agreement_is_not_passed_off_as_the_networks_own(lopsided, tmp_path):
    network, x, y, _ = lopsided
    embedding = protoc.convert(network, x, y, classifier=False)
    notes, own_answers = embedding.notes, outputs_of(network, x).argmax(axis=1)
    share = np.mean(embedding.predict(x) == own_answers)
    assert notes["largest_output_agreement"] == pytest.approx(share, abs=0.003) and share < 0.95
    assert notes["agreement"] > 0.998 and "nearest class mean" in notes["agreement_with"]
    assert protoc.convert(network, x, y).notes["agreement_with"] == "the source's own answers"
    assert "agreement" not in embedding.enroll(x, y, per_class=3).notes

    embedding.save(tmp_path / "model.pt")
    assert "Agreement with the nearest class mean" in run("inspect", tmp_path / "model.pt").out


def test_few_rows_flags_and_a_constant_under_a_batch_norm_cost_no_answers(lopsided):
    _, x, y, unseen = lopsided
    torch.manual_seed(0)
    x, unseen = (np.c_[rows, rows[:, 0] > 0, np.full(len(rows), 9)] for rows in (x[:80], unseen))
    modules = nn.BatchNorm1d(10), nn.Linear(10, 12), nn.ReLU(), nn.Linear(12, 3)
    network = trained(x, y[:80], *modules).eval()
    model, expected = protoc.convert(network, x, y[:80]), outputs_of(network, unseen).argmax(axis=1)
    assert np.mean(model.predict(unseen) == expected) > 0.995
    assert np.mean(simulator.predict(quantize(model).program, unseen) == expected) > 0.97


def test_one_output_can_decide_between_two_classes(lopsided):
    _, x, y, unseen = lopsided
    torch.manual_seed(0)
    loss = nn.functional.binary_cross_entropy_with_logits
    network = trained(x, np.float32(y > 0)[:, None], nn.Linear(8, 1), loss=loss)
    with pytest.warns(UserWarning, match="sign of its one output"):
        assert not protoc.convert(network, x, y > 0).notes["classifier"]
    for model in (
        protoc.convert(network, x, y > 0, classifier=True),
        protoc.convert(nn.Sequential(network, nn.Sigmoid()), x, y > 0),
    ):
        assert np.mean(model.predict(unseen) == (outputs_of(network, unseen)[:, 0] > 0)) > 0.998


@pytest.mark.parametrize("kind", [bool, "boolean"])
def test_the_booleans_of_get_dummies_are_numbers(kind):
    frame = pd.DataFrame({"alcohol": WINE[:, 0], "ash": WINE[:, 2].round().astype(str)})
    frame = pd.get_dummies(frame, dtype=kind)
    source = KNeighborsClassifier(1).fit(frame.iloc[::9], GRAPES[::9])
    assert np.mean(protoc.convert(source, frame).predict(frame) == source.predict(frame)) > 0.99
    with pytest.raises(protoc.ProtocError, match="not a table of numbers"):
        protoc.convert(source, frame.assign(alcohol="strong"))


def test_the_order_of_several_channels_is_pointed_out():
    x, y, _, _ = digits()
    with pytest.warns(UserWarning, match="channels together"):
        protoc.convert(nn.Sequential(nn.Conv1d(4, 2, 3)), x.reshape(-1, 4, 16), y)


@pytest.mark.parametrize(
    ("modules", "named"),
    [
        ([nn.Flatten(), nn.Tanh()], "Tanh cannot"),
        ([nn.Conv2d(1, 2, 3, dilation=2)], r"Conv2d\(dilation="),
        ([nn.MaxPool2d(2, padding=1)], r"MaxPool2d\(padding="),
        ([nn.Linear(8, 2)], "Flatten before it"),
        ([nn.Conv2d(1, 8, 1)], "512 values"),
        ([nn.Linear(64, 2)], "shape that the network takes"),
    ],
)
def test_other_modules_are_refused_by_name(modules, named):
    x, y, _, _ = digits()
    with pytest.raises(protoc.ProtocError, match=named):
        protoc.convert(nn.Sequential(*modules), x.reshape(-1, 1, 8, 8), y)


def test_inspect_lists_a_networks_layers(tmp_path):
    x, y, _, _ = digits()
    network = nn.Sequential(nn.Conv2d(1, 4, 3), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 8))
    protoc.convert(network, x.reshape(-1, 1, 8, 8), y).save(tmp_path / "model.pt")
    said = succeed("inspect", tmp_path / "model.pt")
    assert said["layers"] == [
        "8 x 8 x 1 to 6 x 6 x 4, by 3 x 3 filters of 8 bits.",
        "6 x 6 x 4 to 3 x 3 x 4, by the greatest of each 2 x 2.",
        "36 inputs to 8, with weights of 8 bits.",
    ]
    assert said["nonzeros"]["w"] == 4 * 9 + 36 * 8
