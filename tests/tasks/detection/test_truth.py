import json

import pytest

from sequester.datasets.reading import survey
from tests.support.datasets import dataset, refusal, voc

IMAGES = {"images/a.png": None, "images/b.JPG": None}
BOXES = [("a", "car", [8, 12, 24, 36]), ("a", "traffic light", [0, 0, 32, 24]), ("b", "car", [16, 6, 48, 18])]
COCO = {
    "images": [{"id": 7, "file_name": "b.JPG", "width": 64, "height": 48}, {"id": 9, "file_name": "C:\\set\\a.png"}],
    "categories": [{"id": 10, "name": "traffic light"}, {"id": 3, "name": "car"}],
    "annotations": [
        {"image_id": 9, "category_id": 3, "bbox": [8, 12, 16, 24], "area": 100, "iscrowd": 0},
        {"image_id": 7, "category_id": 3, "bbox": [16, 6, 32, 12], "iscrowd": 1},
        {"image_id": 9, "category_id": 10, "bbox": [0, 0, 32, 24], "segmentation": [[1, 2]]},
    ],
}
YOLO = {"truth/a.txt": "0 0.25 0.5 0.25 0.5\n1 0.25 0.25 0.5 0.5\n", "truth/b.txt": "0 0.5 0.25 0.5 0.25"}
VOC = {
    "truth/a.xml": voc(("car", 8, 12, 24, 36), ("traffic light", 0, 0, 32, 24)),
    "truth/b.XML": voc(("car", 16, 6, 48, 18, 1), size=(0, 0)),
}


def rows(truth):
    boxes = truth.boxes
    names = [truth.items[item].name for item in boxes.item]
    return list(zip(names, [boxes.classes[label] for label in boxes.label], boxes.xyxy.tolist(), strict=True))


def one(tmp_path, format, labels, **files):
    name = "truth/a.xml" if format == "voc" else "truth/a.txt"
    return dataset(tmp_path, format, {"images/a.png": None, name: labels} | files)


@pytest.mark.parametrize(
    ("format", "files", "hard"),
    [
        ("voc", VOC, True),
        ("coco", {"truth.json": "\ufeff" + json.dumps(COCO)}, True),
        ("yolo", YOLO | {"class_names.names": "car\r\ntraffic light\r\n\r\n"}, False),
        ("yolo", YOLO | {"class_names.yaml": "nc: 2\nnames:\n  1: traffic light\n  0: car"}, False),
        ("yolo", YOLO | {"truth/classes.txt": "car\ntraffic light"}, False),
        (
            "boxes",
            {"truth/a.txt": "car 8 12 24 36 0\ntraffic light 0 0 32 24", "truth/b.JPG.txt": "Car 16 6 48 18 difficult"},
            True,
        ),
    ],
)
def test_every_format_gives_the_same_boxes(tmp_path, format, files, hard):
    litter = {"images/._a.png": b"\0", "images/Thumbs.db": b"\0", "images/__MACOSX/x.png": b"\0"}
    truth = survey(dataset(tmp_path, format, IMAGES | litter | files)).truth
    assert rows(truth) == BOXES
    assert truth.boxes.difficult.tolist() == [False, False, hard]


def test_coco_keeps_its_own_areas_and_says_that_teams_number_classes_otherwise(tmp_path):
    found = survey(dataset(tmp_path, "coco", IMAGES | {"truth.json": json.dumps(COCO)}))
    assert found.truth.boxes.area.tolist() == [100, 32 * 24, 32 * 12]
    assert "from 1 to 2" in found.warnings[0]


def test_a_box_may_be_a_line_or_overshoot_its_frame(tmp_path):
    truth = survey(one(tmp_path, "darkface", "2\n5 5 5 6\n-3 40 70 50\n")).truth
    assert rows(truth) == [("a", "face", [5, 5, 5, 6]), ("a", "face", [-3, 40, 70, 50])]


def test_the_parts_of_a_voc_object_are_not_its_box(tmp_path):
    part = "<part><name>head</name><bndbox><xmin>1</xmin></bndbox></part><name>"
    truth = survey(one(tmp_path, "voc", voc(("person", 8, 12, 24, 36)).replace("<name>", part))).truth
    assert rows(truth) == [("a", "person", [8, 12, 24, 36])]


def test_spellings_of_one_class_are_joined_and_a_likely_typo_is_pointed_out(tmp_path):
    names = ["person"] * 8 + ["Person.", "\uff50erson", "persn"]
    found = survey(one(tmp_path, "boxes", "".join(f"{name} 1 2 3 4\n" for name in names)))
    assert found.truth.boxes.classes == ["persn", "person"]
    assert "rare class 'persn'" in found.warnings[0]


def test_a_class_may_end_in_a_number_once_it_is_listed(tmp_path):
    assert "more numbers than" in refusal(survey, one(tmp_path, "boxes", "Boeing 747 1 2 30 40"))
    listed = one(tmp_path, "boxes", "Boeing 747 1 2 30 40", **{"class_names.txt": "Boeing 747"})
    assert rows(survey(listed).truth) == [("a", "Boeing 747", [1, 2, 30, 40])]


@pytest.mark.parametrize(
    ("format", "labels", "said"),
    [
        ("voc", voc(("car", 1, 1, 5, 5), ("car", 20, 1, 17, 5)), "a.xml, object 2: xmax (17) is less than xmin (20)"),
        ("voc", voc(("car", "nan", 1, 5, 5)), "object 1: A coordinate is not a finite"),
        ("voc", voc(("car", "", 1, 5, 5)), "object 1: <xmin> is ''"),
        ("voc", voc(("car", 1, 1, 5, 5), size=(640, 480)), "for an image of 640x480, and images/a.png is 64x48"),
        ("voc", voc(("car", 1, 1, 5, 5))[:-5], "not plain, well-formed XML"),
        ("voc", '<!DOCTYPE a [<!ENTITY e "x">]><annotation>&e;</annotation>', "not plain, well-formed XML"),
        ("voc", voc(), "holds no box"),
        ("boxes", "car 100 100 120 120", "line 1: The box 100 100 120 120 is outside the 64x48 image"),
        ("boxes", "car 0.1 0.1 0.5 0.5", "use the format 'yolo'"),
        ("boxes", "\ncar 1 2 3", "a.txt, line 2"),
        ("boxes", "car,,1,20,30,1", "Line 1 has an empty cell"),
        ("boxes", "id,class,x1,y1,x2,y2\n7,car,1,2,3,4", "They must be: class x1 y1 x2 y2"),
        ("darkface", "3\n1 1 5 5\n", "counts 3 faces, and 1 rows follow"),
        ("yolo", "2 0.5 0.5 0.1 0.1", "count from 0 to 1"),
        ("yolo", "0 32 24 10 10", "must be fractions"),
        ("yolo", "0 0.5 0.5 0.1 0.1 0.9", "more numbers than"),
        ("yolo", "0 0.5 0.5 -0.1 0.1", "Neither may be negative"),
    ],
)
def test_bad_labels_are_refused_with_file_and_row(tmp_path, format, labels, said):
    names = {"class_names.txt": "car\nbus"} if format == "yolo" else {}
    assert said in refusal(survey, one(tmp_path, format, labels, **names))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"bbox": [1, float("nan"), 2, 3]}, "Row 4 of annotations"),
        ({"image_id": 1}, "annotation 4: image_id 1"),
        ({"category_id": 1}, "annotation 4: category_id 1"),
    ],
)
def test_a_bad_coco_annotation_is_refused_with_its_row(tmp_path, change, said):
    labels = COCO | {"annotations": [*COCO["annotations"], COCO["annotations"][0] | change]}
    assert said in refusal(survey, dataset(tmp_path, "coco", IMAGES | {"truth.json": json.dumps(labels)}))


@pytest.mark.parametrize(
    ("names", "said"), [("car\n\nbus", "Line 2 is empty"), ("car\nCar", "twice"), ("", "no class")]
)
def test_a_class_list_with_unclear_numbers_is_refused(tmp_path, names, said):
    assert said in refusal(survey, one(tmp_path, "yolo", "0 0.5 0.5 0.1 0.1", **{"class_names.txt": names}))
