"""The formats that hold whole takes: .ts, ARFF, micro:bit CreateAI and Edge Impulse."""

import json
import time

import numpy as np
import pytest

from protoc.data import bounds
from protoc.data.formats import read_file
from protoc.data.formats.content import Content, NotData
from protoc.data.formats.edge_impulse import Listed, label_of, read_info_labels
from protoc.data.formats.json_takes import json_values
from protoc.support.errors import InputError

TS = "# By hand.\n@problemName Two\n@dimensions 2\n@classLabel true Up down\n@data\n"
TIMED = "@timeStamps true\n@classLabel true a\n@data\n"
RELATIONAL = """% By hand.
@relation 'two'
@attribute series relational
  @attribute att0 numeric
  @attribute att1 numeric
  @attribute att2 numeric
@end series
@attribute activity {'sit down',run}
@data
"""
TABLE = """@RELATION fruit
@ATTRIBUTE 'skin width' REAL % in mm
@ATTRIBUTE mass integer
@ATTRIBUTE kind{pear, "the \\"best\\" fig"}
@DATA
"""
UNIVARIATE = (
    "@relation one\n"
    + "".join(f"@attribute att{number} numeric\n" for number in (1, 2, 3))
    + "@attribute target {1,2}\n@data\n"
)


def read(text):
    """The takes, or None if it is a table."""
    found = read_file(Content(text.encode() if isinstance(text, str) else text, "f"))
    return found if isinstance(found, list) else None


def table_rows(text):
    return list(read_file(Content(text.encode(), "f")).rows)


def contents(text):
    return [(take.label, take.samples.tolist()) for take in read(text)]


def createai(x=(1, 2), **action):
    recording = {"id": "r", "data": {"z": [5, 6], "y": [3, 4.5], "x": x}}
    return json.dumps([{"id": "a", "name": "wave", "recordings": [recording], **action}])


def edge_impulse(**payload):
    sensors = [{"name": "accX", "units": "m/s2"}, {"name": "accY", "units": "m/s2"}]
    payload = {"interval_ms": 16, "sensors": sensors, "values": [[1, 2], [3, 4.5]], **payload}
    return json.dumps({"protected": {"ver": "v1"}, "signature": "0", "payload": payload})


def info_labels(*files):
    return read_info_labels([{"version": 1, "files": list(files)}], "info.labels")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_ts_has_a_take_on_each_line_whatever_its_length(encoding):
    text = f"{TS}1,2,3:4,5,6:Up\n\n# Short.\n7 : 8e1 : DOWN\n".replace("\n", "\r\n")
    first, second = read(text.encode(encoding))
    assert (first.label, first.samples.tolist()) == ("Up", [[1, 4], [2, 5], [3, 6]])
    assert (second.label, second.samples.tolist()) == ("down", [[7, 80]])
    assert first.samples.dtype == np.float32 and first.rate_hz is None


def test_ts_needs_no_labels_and_may_be_padded():
    text = "@UNIVARIATE TRUE\n@equalLength true\n@CLASSLABEL False\n@DATA\n1,2,3\n4,?,NaN"
    assert contents(text) == [(None, [[1], [2], [3]]), (None, [[4]])]


def test_ts_times_give_a_rate_only_if_they_are_dates():
    first, second = "2020-01-01 10:00:00.00", "2020-01-01 10:00:00.02"
    dated, numbered = read(
        f"{TIMED}({first},1),({second},2):({first},3),({second},4):a\n(0,5), (1,6):(0,7),(1,8):a"
    )
    assert (dated.samples.tolist(), dated.rate_hz) == ([[1, 3], [2, 4]], 50)
    assert (numbered.samples.tolist(), numbered.rate_hz) == ([[5, 7], [6, 8]], None)


def test_relational_arff_has_a_line_for_each_channel():
    text = RELATIONAL + "'1,2,3\\n4,5,6','sit down'\n\"7,?,?\\n8,?,?\",?\n"
    assert contents(text) == [("sit down", [[1, 4], [2, 5], [3, 6]]), (None, [[7, 8]])]


def test_univariate_arff_is_told_from_a_table_by_its_names():
    text = UNIVARIATE + "1,2,3,2\n4,5,?,1\n"
    assert contents(text) == [("2", [[1], [2], [3]]), ("1", [[4], [5]])]
    assert read(text.replace("target", "class")) is None
    assert read(text.replace("att2", "mass")) is None


def test_arff_table_has_dense_and_sparse_rows():
    text = TABLE + "1.5, 2,pear % ripe\n?\t3\t'the \"best\" fig'\n{1 7}\n{0 2, 2 ?}\n{}\n"
    assert read(text) is None
    assert table_rows(text) == [
        (2, ["skin width", "mass", "kind"]),
        (6, ["1.5", "2", "pear"]),
        (7, ["", "3", 'the "best" fig']),
        (8, ["0", "7", "pear"]),
        (9, ["2", "0", ""]),
        (10, ["0", "0", "pear"]),
    ]


@pytest.mark.parametrize(
    "text", [createai(), createai().replace('"id"', '"ID"'), f'{{"data": {createai()}}}']
)
def test_createai_in_each_form(text):
    (take,) = read(text)
    assert (take.label, take.samples.tolist()) == ("wave", [[1, 3, 5], [2, 4.5, 6]])
    assert (take.channel_names, take.rate_hz) == (("x", "y", "z"), 50)


def test_edge_impulse_has_one_take_with_its_channels_and_rate():
    (take,) = read(edge_impulse())
    assert (take.label, take.samples.tolist()) == (None, [[1, 2], [3, 4.5]])
    assert (take.channel_names, take.rate_hz) == (("accX", "accY"), 62.5)
    (flat,) = read(edge_impulse(sensors=[{"name": "light"}], values=[7, 8], interval_ms=0))
    assert (flat.samples.tolist(), flat.rate_hz) == ([[7], [8]], None)


def test_edge_impulse_labels_by_name():
    names = ["idle.01.json", "training/up-down_2.3ab.json", "öffnen (2).csv"]
    assert list(map(label_of, names)) == ["idle", "up-down_2", "öffnen"]


def test_info_labels_as_one_object_or_a_line_for_each_file():
    files = [
        {"path": "./a.json", "category": "testing", "label": {"type": "label", "label": "up"}},
        {"path": "in\\b.json", "category": "split", "label": {"type": "unlabeled"}},
        {"path": "c.json", "category": "validation"},
    ]
    expected = {
        "a.json": Listed("up", "testing"),
        "in/b.json": Listed(None, None),
        "c.json": Listed(None, "training"),
    }
    assert info_labels(*files) == expected
    lines = [{"__ndjson": True, "version": 1}, *({"__key": "files", "__item": f} for f in files)]
    text = "\n".join(map(json.dumps, lines))
    assert read_info_labels(json_values(Content(text.encode(), "f")), "f") == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([{"path": "a", "label": {"type": "multi-label"}}], r'file 1 \("a"\): .* multi-label'),
        ([{"path": "a", "label": "up"}], "not of the form"),
        ([{"path": "a"}, 7], 'file 2: it has no "path"'),
        ([{"path": "a"}, {"path": "a", "category": "testing"}], "listed before"),
    ],
)
def test_bad_info_labels(files, message):
    with pytest.raises(InputError, match=message):
        info_labels(*files)


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"x,y\n1,2\n",
        b"# x y\n1 2\n",
        b"@home,@work\n1,2\n",
        b"[ms],[g]\n1,2\n",
        b'{"rate": 50}\nx,y\n1,2\n',
    ],
)
def test_other_files_are_left_alone(content):
    assert read(content) is None


@pytest.mark.parametrize("text", ['{"name": "x"}', "[]", "[1, 2]", '{"x": 1}\n{"x": 2}\n'])
def test_other_json_is_not_data(text):
    with pytest.raises(NotData, match="f is JSON, but neither"):
        read(text)


def test_cbor_is_named():
    with pytest.raises(InputError, match="Edge Impulse's binary CBOR"):
        read(b"\xa3\x69protected\xa2\x63ver\x62v1\0")


BAD = {
    "has no line @data": TS.removesuffix("@data\n"),
    "nothing after @data": TS,
    "line 5: a line of the header": TS.replace("@data", "1:2:Up"),
    "line 1: @timestamps is followed by": "@timeStamps maybe\n@data\n1",
    "line 1: @targetLabel marks a regression": "@targetLabel true\n@data\n1,2:0.5",
    "line 1: no labels are declared": "@classLabel true\n@data\n1,2:a",
    'line 6: the label "left" is not declared': TS + "1:2:left",
    "line 6: the take ends with no label": TS + "1,2:3,4",
    "line 6: the take has 1 channel,": TS + "1,2:Up",
    "line 6: channel 2 has 1 readings": TS + "1,2:3:Up",
    "line 6, channel 1, sample 2: the value is missing": TS + "1,?,3:4,5,6:Up",
    "line 6, channel 2, sample 2: the value is missing": TS + "1,2:4,NaN:Up",
    'channel 2, sample 1: "1e39" is not a number': TS + "1:1e39:Up",
    '"1_0" is not a number': TS + "1:1_0:Up",
    "line 6: the take has no readings": TS + "?:?:Up",
    "line 4: the take has 2 samples": "@equalLength true\n@data\n1,2,3\n1,2",
    "channel 1: the readings are not": TIMED + "(0,1),(1):a",
    "channel 2 has other times": TIMED + "(0,1):(1,1):a",
    'sample 2: "0" is not a time later': TIMED + "(1,1),(0,1):a",
    'sample 1: "noon" is not a time': TIMED + "(noon,1):a",
    "line 10: a quote is never closed": RELATIONAL + "'1,2,3\\n4,",
    '"walk" is not declared.* line 8': RELATIONAL + "'1,2,3',walk",
    "line 10: the take has 2 samples": RELATIONAL + "'1,2',run",
    "line 3: the relational attribute never ends": RELATIONAL.replace("@end series", ""),
    "line 8: a numeric target": RELATIONAL.replace("{'sit down',run}", "real"),
    "one relational attribute and then": RELATIONAL.replace("{'sit down',run}", "string"),
    "declares no columns": "@relation r\n@data\n1",
    "line 3: the attribute needs a name": TABLE.replace("integer", "whole"),
    "line 6: the row has 2 values": TABLE + "1,2",
    "line 6: the row ends with a weight": TABLE + "1,2,pear,{3}",
    '"3" is not the index': TABLE + "{3 1}",
    "a sparse row is pairs": TABLE + "{0 1, 2",
    'action "wave": it has no recordings': createai(recordings=[]),
    'action 1: the label is ""': createai(name=""),
    'recording 1: it has no "data"': createai(x=None),
    "recording 1: channel 2 has 2 readings": createai(x=[1]),
    "recording 1, channel 1, sample 2: true is not": createai(x=[1, True]),
    'sample 2: "2" is not': createai(x=[1, "2"]),
    "sample 1: NaN is not": createai(x=[float("nan"), 1]),
    r"sample 1: 10+\.\.\. is not": createai(x=[10**400, 1]),
    "sample 1: a list is not": createai(x=[[1], [2]]),
    "line 2, column 9: the JSON is broken or cut off": '[{\n"name": ',
    "nested too deeply": "[" * 100_000,
    'no readings in "values"': edge_impulse(values=[]),
    "sample 2: it has 1 reading,": edge_impulse(values=[[1, 2], [3]]),
    "channel 2, sample 1: null is not": edge_impulse(values=[[1, None]]),
    '"interval_ms" is -1': edge_impulse(interval_ms=-1),
    '"sensors" must list': edge_impulse(sensors=["x", "y"]),
    "refers to a picture": edge_impulse(values=["Ref-BINARY-image/png"]),
    "structured labels": edge_impulse(structured_labels=[{"label": "a"}]),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_is_refused_with_its_place(message):
    with pytest.raises(InputError, match=f"^f\\b.*{message}") as caught:
        read(BAD[message]) or table_rows(BAD[message])
    assert not isinstance(caught.value, NotData)


@pytest.mark.parametrize(
    "text", [TS + "1,2:3,4:Up", RELATIONAL + "'1,2,3\\n4,5,6',run", createai(), edge_impulse()]
)
def test_a_cut_off_file_never_gives_takes(text):
    for end in range(len(text)):
        try:
            assert read(text[:end]) is None
        except InputError as error:
            assert not isinstance(error, NotData)


def test_sparse_rows_count_towards_the_limit_in_full(monkeypatch):
    monkeypatch.setattr(bounds, "MAX_READINGS", 29)
    with pytest.raises(InputError, match="over 29 readings"):
        table_rows(TABLE + "{}\n" * 10)


@pytest.mark.parametrize("start", [TS, TIMED, RELATIONAL, "{"])
@pytest.mark.parametrize("unit", [" ", "(", ") ", "'\\", "?,", "#"])
def test_a_long_odd_line_is_read_in_linear_time(start, unit):
    began = time.process_time()
    try:
        read(f"{start}1{unit * 200_000}:1:a")
    except InputError as error:
        assert len(str(error)) < 300
    assert time.process_time() - began < 2
