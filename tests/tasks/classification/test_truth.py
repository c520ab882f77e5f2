import numpy as np
import pytest

from sequester.datasets.reading import survey
from sequester.spec.datasets import DatasetSpec
from sequester.tasks.classification.superclasses import imagenet
from tests.support.datasets import dataset, refusal, video, write

MAP = {
    "superclasses.txt": "ID\tUG2Class\tINetDesc\nn01440764\tFish\ttench, Tinca tinca\nn01443537\tFish\tgoldfish\n"
    "n01443537\tPet Fish\tgoldfish\nn15075141\tPaper\ttoilet tissue\n"
}
TWO = {"images/001.png": None, "images/b.png": None}


def rows(truth):
    objects = truth.objects
    columns = zip(objects.item, objects.label, objects.sequence, strict=True)
    return [(truth.items[item].name, objects.classes[label], sequence) for item, label, sequence in columns]


def frames(numbers):
    return {f"images/v/{number}.png": None for number in numbers}


def track(*numbers):
    return "".join(f'0 1 2 30 40 {number} 0 0 1 "Fish"\n' for number in numbers)


def test_synsets_are_in_the_order_of_a_classifiers_outputs():
    from timm.data import ImageNetInfo

    assert list(imagenet()) == ImageNetInfo().label_names()


@pytest.mark.parametrize(
    "table",
    [
        "001\tFish\nb\tPet Fish",
        "\ufeffMy labels,\r\nImage,Label\r\n1,fish\r\n,\r\nb.png,pet_fish\r\n",
        "001 Fish\nb Pet Fish",
        "note;Class;File name\n;Fish;001\nblurred;Pet Fish;b",
    ],
)
def test_each_class_has_its_synsets(tmp_path, table):
    truth = survey(dataset(tmp_path, "classes", TWO | MAP | {"truth.txt": table})).truth
    assert rows(truth) == [("001", "Fish", 0), ("b", "Pet Fish", 1)]
    assert np.argwhere(truth.objects.synsets).tolist() == [[0, 0], [0, 1], [1, 1]]
    assert truth.objects.xyxy is None


def test_synsets_need_no_map(tmp_path):
    truth = survey(dataset(tmp_path, "classes", TWO | {"truth.txt": "001 n01440764\nb n15075141"})).truth
    assert np.argwhere(truth.objects.synsets).tolist() == [[0, 0], [1, 999]]


def test_the_crops_of_one_sequence_follow_one_object(tmp_path):
    files = frames([0, 1]) | {"images/w/2.png": None, "truth.txt": "0 Fish\n1 Fish\n2 Fish"} | MAP
    assert survey(dataset(tmp_path, "classes", files, folders=["sequence"])).truth.objects.sequence.tolist() == [
        0,
        0,
        1,
    ]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"truth.txt": "001 Fish\nb Fsh"}, "line 2: There is no class 'Fsh'. Did you mean 'Fish'?"),
        ({"truth.txt": "001 Fish\nb Fish\nb Paper"}, "line 3: 'b' is Paper here and Fish above"),
        ({"truth.txt": "001 Fish"}, "Images with no labels: images/b.png"),
        ({"truth.txt": "\n"}, "no rows"),
        ({"truth.txt": "001 Fish\nb Fish", "superclasses.txt": "n00000001\tFish"}, "line 1: 'n00000001' is not one"),
    ],
)
def test_bad_classes_are_refused_with_their_row(tmp_path, files, said):
    assert said in refusal(survey, dataset(tmp_path, "classes", TWO | MAP | files))


def test_vatic_crops_only_what_is_in_view(tmp_path):
    hidden = '0 9 9 0 0 1 1 0 1 "Fish"\n0 1 2 30 40 2 0 1 1 "Fish"\n'
    files = {f"images/{name}.avi": video(tmp_path / "v.avi", [0, 100, 200]) for name in "vw"} | MAP
    files |= {"truth/v.txt": track(0) + hidden + '1 5 5 9 9 2 0 0 0 "Pet Fish" "swimming"', "truth/w.txt": track(0, 1)}
    truth = survey(dataset(tmp_path, "vatic", files)).truth
    assert len(truth.items) == 6
    assert rows(truth) == [
        ("v/000000", "Fish", 0),
        ("v/000002", "Pet Fish", 1),
        ("w/000000", "Fish", 2),
        ("w/000001", "Fish", 2),
    ]
    assert truth.objects.xyxy[:2].tolist() == [[1, 2, 30, 40], [5, 5, 9, 9]]


@pytest.mark.parametrize(
    ("files", "labelled", "meant"),
    [
        ([0, 1, 2], [1], ["v/1"]),
        ([1, 2, 3], [0, 2], ["v/1", "v/3"]),
        ([1, 2, 3], [1, 3], ["v/1", "v/3"]),
        ([100, 101, 105], [101], ["v/101"]),
        (["a", "b", "c"], [1], ["v/b"]),
    ],
)
def test_vatic_frames_find_their_files(tmp_path, files, labelled, meant):
    truth = survey(dataset(tmp_path, "vatic", frames(files) | MAP | {"truth.txt": track(*labelled)})).truth
    assert [name for name, _, _ in rows(truth)] == meant


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (track(0, 7), "line 2: There is no frame 7"),
        (track(0) + "0 1 2 30 40 1 Fish", "line 2: '0 1 2 30 40 1 Fish' is not a row"),
        (track(0) + '0 1 2 30 40 1 0 0 1 "Paper"', "line 2: Track 0 is Paper here"),
        ('0 9 2 3 40 1 0 0 1 "Fish"', "line 1: xmax (3)"),
        ('0 1 2 3 40 1 1 0 1 "Fish"', "No row shows an object in view"),
    ],
)
def test_bad_vatic_rows_are_refused(tmp_path, labels, said):
    assert said in refusal(survey, dataset(tmp_path, "vatic", frames([0, 1]) | MAP | {"truth.txt": labels}))


def test_a_real_folder_of_frames_is_one_sequence(shared, tmp_path):
    crossing = shared / "data/otb_crossing"
    boxes = np.loadtxt(crossing / "groundtruth_rect.txt", delimiter=",", dtype=int)
    labels = "".join(f'0 {x} {y} {x + w} {y + h} {n} 0 0 0 "Fish"\n' for n, (x, y, w, h) in enumerate(boxes))
    write(tmp_path, MAP | {"truth.txt": labels})
    paths = {"truth": tmp_path / "truth.txt", "superclasses": tmp_path / "superclasses.txt"}
    truth = survey(DatasetSpec(format="vatic", images=crossing / "img", **paths)).truth
    assert [(item.sequence, item.frame) for item in truth.items] == [("img", frame) for frame in range(120)]
    assert truth.objects.item.tolist() == list(range(120))


def test_an_unknown_class_is_reported_once_for_a_video(tmp_path):
    files = frames([0, 1, 2]) | MAP | {"truth.txt": track(0, 1, 2).replace("Fish", "Car")}
    assert refusal(survey, dataset(tmp_path, "vatic", files)).count("no class 'Car'") == 1
