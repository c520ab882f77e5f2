import json
import zipfile

import pytest

from sequester.datasets import bundles
from sequester.outputs.boxes import reading
from sequester.outputs.boxes.reading import read_predictions
from tests.support.datasets import refusal, write

NAMES = ["v1/007", "v1/010", "v2/010"]
CLASSES = ["car", "traffic light"]
TEXTS = {"v2/010.txt": "car 0.5 1 2 3 4\n", "v1/007.txt": "traffic light 0.25 1.5 2 30 40\ncar 0.75 5 6 7 8\n"}
ROWS = [(0, 1, 0.25, [1.5, 2, 30, 40]), (0, 0, 0.75, [5, 6, 7, 8]), (2, 0, 0.5, [1, 2, 3, 4])]
RESULTS = [
    {"image_id": "v2/010", "category_id": 1, "bbox": [1, 2, 2, 2], "score": 0.5},
    {"image_id": 7, "category_id": 2, "bbox": [1.5, 2, 28.5, 38], "score": 0.25},
    {"image_id": "007.png", "category_id": "car", "bbox": [5, 6, 2, 2], "score": 0.75},
]


def read(path, names=NAMES, classes=CLASSES, **options):
    found = read_predictions(path, names, classes, **options)
    assert found.classes == classes
    return list(zip(found.item, found.label, found.score, found.xyxy.tolist(), strict=True))


def zipped(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("files", [TEXTS, {"results.json": json.dumps(RESULTS)}], ids=["text", "coco"])
def test_a_folder_and_any_zip_of_it_give_the_same_boxes(tmp_path, files):
    litter = {"__MACOSX/run/._007.txt": b"\0\xff", "run/.DS_Store": b"\0", "run/Thumbs.db": b"\0", "run/": ""}
    assert read(write(tmp_path / "folder", files)) == ROWS
    assert read(zipped(tmp_path / "flat", files)) == ROWS
    assert read(zipped(tmp_path / "mac", {f"run/{name}": text for name, text in files.items()} | litter)) == ROWS
    assert (
        read(zipped(tmp_path / "win", {name.replace("/", "\\").upper(): text for name, text in files.items()})) == ROWS
    )


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("extra", [None, "}, {", [{"a": 1}, {"b": 2}]])
def test_extra_keys_and_indents_give_the_same_boxes_and_the_same_row_numbers(tmp_path, extra, indent):
    results = [row | {"note": extra} for row in RESULTS]
    assert read(write(tmp_path, {"results.json": json.dumps(results, indent=indent)})) == ROWS
    for fault in ({"score": None}, {"image_id": "nobody"}):
        write(tmp_path, {"results.json": json.dumps([*results, results[0] | fault], indent=indent)})
        assert "row 4" in refusal(read, tmp_path).lower()


def test_a_lone_file_is_told_by_its_content(tmp_path):
    write(tmp_path, {"upload": "\ufeff " + json.dumps(RESULTS), "007.txt": TEXTS["v1/007.txt"]})
    assert read(tmp_path / "upload") == ROWS
    assert read(tmp_path / "007.txt") == ROWS[:2]


def test_an_empty_file_is_no_detections_and_no_file_is_refused(tmp_path):
    assert "no file of predictions" in refusal(read, tmp_path)
    assert "no file of predictions" in refusal(read, zipped(tmp_path / "empty", {}))
    assert read(write(tmp_path / "a", {"r.json": "[]"})) == read(write(tmp_path / "b", {"007.txt": "\n"})) == []


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffTraffic_Light\t0.25\t1.5\t2\t30\t40\r\n\r\n  CAR  .75 5 6 7 8e0 \r\n",
        "traffic light,0.25,1.5,2,30,40\rcar, 0.75, 5, 6, 7, 8,\r,,,,,\r",
        'My run\nLabel;Confidence;xmin;ymin;xmax;ymax\n"traffic light";0,25;1,5;2;30;40\ncar;0,75;5;6;7;8',
        "# made by a script\ntraffic light 0,25 1,5 2 30 40\ncar 0,75 5 6 7 8",
    ],
)
def test_rows_as_people_save_them_give_the_same_boxes(tmp_path, text):
    assert read(write(tmp_path, {"007.txt": text})) == ROWS[:2]


def test_one_class_needs_no_name(tmp_path):
    write(tmp_path, {"a.txt": "1 2 3 4 0.5", "b.txt": "face 0.5 1 2 3 4"})
    assert read(tmp_path, ["a", "b"], ["face"]) == [(item, 0, 0.5, [1, 2, 3, 4]) for item in (0, 1)]
    assert read(tmp_path, ["a", "b"], ["face"], boxes="xywh") == [(item, 0, 0.5, [1, 2, 4, 6]) for item in (0, 1)]
    write(tmp_path, {"a.txt": "0.5 1 2 3 4"})
    assert "seem to start with the score" in refusal(read, tmp_path, ["a", "b"], ["face"])


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"007.txt": "car 0.5 1 2 3 4\ncar 0.5 nan 2 3 4"}, "007.txt, line 2: A coordinate is not a finite"),
        ({"007.txt": "\ncar inf 1 2 3 4"}, "007.txt, line 2: The score is not a finite"),
        ({"007.txt": "car 0.5 1 2 1e300 4"}, "line 1: A coordinate is not a finite"),
        ({"007.txt": "car 0.5 9 2 3 4"}, "line 1: xmax (3) is less than xmin (9)"),
        ({"007.txt": "cra 0.5 1 2 3 4"}, "line 1: There is no class 'cra'. Did you mean 'car'?"),
        ({"007.txt": "1 0.5 1 2 3 4"}, "Write its name, not a number"),
        ({"007.txt": "1 2 3 4 0.5"}, "line 1: '1 2 3 4 0.5' is not a row of: class score x1 y1 x2 y2"),
        ({"007.txt": "car 0.5 0.1 0.1 0.3 0.3"}, "Write pixels, not fractions"),
        ({"007.txt": "car 0.5 1 2 1,234 4"}, "could be 1234 or 1.234"),
        ({"007.txt": "class score x y w h\ncar 0.5 1 2 3 4"}, "They must be: class score x1 y1 x2 y2"),
        ({"007.txt": "car 0.5 1 2 3 4".encode("utf-16")}, "Save the file as UTF-8"),
        ({"008.txt": ""}, "008.txt: There is no image '008'"),
        ({"010.txt": ""}, "could be any of v1/010, v2/010"),
        ({"v2/007.txt": ""}, "There is no image 'v2/007'"),
        ({"007.txt": "", "v1/007.txt": ""}, "for the same image"),
        ({"007.txt": "", "r.json": "[]"}, "Keep one"),
        ({"007.xml": ""}, "there is only 007.xml"),
        ({"r.json": json.dumps(RESULTS)[:-9]}, "r.json: It is not whole JSON"),
        ({"r.json": '[{"extra":' + "[" * 100_000}, "r.json: It is not whole JSON"),
    ],
)
def test_bad_predictions_are_refused_with_file_and_row(tmp_path, files, said):
    assert said in refusal(read, write(tmp_path, files))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"bbox": [1, float("nan"), 2, 2]}, "NaN"),
        ({"score": float("inf")}, "infinity"),
        ({"score": "nan"}, "not a finite"),
        ({"bbox": [1, 2, -2, 2]}, "Neither may be negative"),
        ({"category_id": 0}, "no category_id 0. Write the name of the class, or its id: 1 for car"),
        ({"category_id": 3}, "no category_id 3"),
        ({"image_id": 10}, "could be any of"),
        ({"image_id": 11}, "no image '11'"),
    ],
)
def test_a_bad_result_is_refused_with_its_row(tmp_path, change, said):
    message = refusal(read, write(tmp_path, {"r.json": json.dumps([*RESULTS, RESULTS[0] | change])}))
    assert said in message
    assert "row 4" in message.lower()


def test_a_lone_class_may_be_0_or_1_but_not_both(tmp_path):
    def results(*ids):
        return write(tmp_path, {"r.json": json.dumps([RESULTS[0] | {"category_id": number} for number in ids])})

    assert read(results(0), classes=["face"]) == read(results(1), classes=["face"]) == ROWS[2:]
    assert "no category_id 0" in refusal(read, results(0, 1), classes=["face"])


@pytest.mark.parametrize("files", [TEXTS, {"r.json": json.dumps(RESULTS)}], ids=["text", "coco"])
def test_boxes_are_capped_for_each_image(tmp_path, files):
    assert read(write(tmp_path, files), max_detections=2) == ROWS
    assert "has 2 rows" in refusal(read, tmp_path, max_detections=1)


def test_a_zip_past_the_limits_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 10 << 20)
    monkeypatch.setattr(bundles, "MAX_FILES", 3)
    assert "larger than 10 MB" in refusal(read, zipped(tmp_path / "z", {"r.json": " " * (11 << 20)}))
    assert "007.txt: It is too large" in refusal(read, zipped(tmp_path / "z", {"007.txt": " " * (5 << 20)}))
    assert "more than 3 files" in refusal(read, zipped(tmp_path / "z", dict.fromkeys("abcd", "")))
    assert "usual settings" in refusal(read, zipped(tmp_path / "z", TEXTS, zipfile.ZIP_BZIP2))


def test_a_damaged_zip_is_refused(tmp_path):
    whole = zipped(tmp_path / "z", TEXTS, zipfile.ZIP_STORED).read_bytes()
    write(tmp_path, {"cut": whole[:60], "changed": whole.replace(b"0.75", b"0.95")})
    assert "cut short" in refusal(read, tmp_path / "cut")
    assert "v1/007.txt: The zip is damaged" in refusal(read, tmp_path / "changed")
