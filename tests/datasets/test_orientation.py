import io

import numpy as np
import pytest
from PIL import ExifTags, Image

from sequester.datasets.image_files import decode
from sequester.datasets.reading import import_dataset, survey
from tests.support.datasets import dataset, refusal, voc

BOX = [40, 8, 56, 16]
TO_STORED = {2: 0, 3: 3, 4: 1, 5: 5, 6: 2, 7: 6, 8: 4}  # Pillow's transposes


def photo(orientation, format="JPEG"):
    """A white box at BOX as a camera stores it, with the box and the size in the stored image."""
    upright = Image.new("RGB", (64, 48))
    upright.paste((255, 255, 255), BOX)
    stored = upright.transpose(TO_STORED[orientation])
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    buffer = io.BytesIO()
    stored.save(buffer, format, exif=exif)
    return buffer.getvalue(), stored.getbbox(), stored.size


def assert_boxes_on_objects(spec, store):
    imported = import_dataset(spec, store)
    for item, picture, box in zip(imported.truth.items, imported.pictures, imported.truth.boxes.xyxy, strict=True):
        white = decode(store.path(picture.blob))[:, :, 0] > 127
        assert (item.width, item.height) == (picture.width, picture.height) == (64, 48)
        assert list(Image.fromarray(white).getbbox()) == np.round(box).tolist() == BOX


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", TO_STORED)
@pytest.mark.parametrize("drawn", ["upright", "stored"])
def test_boxes_stay_on_their_objects(tmp_path, store, format, orientation, drawn):
    data, box, size = photo(orientation, format)
    labels = voc(("car", *box), size=size) if drawn == "stored" else voc(("car", *BOX))
    told = {"boxes_drawn": "stored"} if drawn == "stored" and size == (64, 48) else {}
    assert_boxes_on_objects(
        dataset(tmp_path, "voc", {f"images/a.{format}": data, "truth/a.xml": labels}, **told), store
    )


def test_one_photo_that_shows_how_boxes_were_drawn_speaks_for_the_others(tmp_path, store):
    files = {}
    for orientation in (3, 6):
        data, box, _ = photo(orientation)
        files |= {f"images/{orientation}.jpg": data, f"truth/{orientation}.txt": "car {} {} {} {}".format(*box)}
    files["images/8.jpg"], box, _ = photo(8)  # only this box cannot lie on the upright photo
    files["truth/8.txt"] = "car {} {} {} {}".format(*box)
    assert_boxes_on_objects(dataset(tmp_path, "boxes", files), store)


def test_where_nothing_tells_boxes_are_upright_and_the_organizer_hears_of_it(tmp_path, store):
    files = {"images/a.jpg": photo(6)[0], "truth/a.txt": f"0 0.75 0.25 0.25 {8 / 48}", "class_names.txt": "car"}
    spec = dataset(tmp_path, "yolo", files)
    assert_boxes_on_objects(spec, store)
    assert "boxes_drawn" in survey(spec).warnings[0]


def test_tools_that_disagree_leave_no_photo_to_a_guess(tmp_path):
    data, box, size = photo(6)
    files = {"images/a.jpg": data, "images/b.jpg": data, "images/c.jpg": photo(3)[0]}
    files |= {"truth/a.xml": voc(("car", *box), size=size), "truth/b.xml": voc(("car", *BOX))}
    files |= {"truth/c.xml": voc(("car", *BOX))}
    assert "nothing tells which for c" in refusal(survey, dataset(tmp_path, "voc", files))
