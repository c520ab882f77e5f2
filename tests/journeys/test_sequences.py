"""Classification on real consecutive frames: the enhancer gets the whole sequence, and crops are cut afterwards."""

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from sklearn.metrics import label_ranking_average_precision_score

from sequester.containers.interpreter import python_image
from tests.support.challenges import values
from tests.support.judging import on_the_hub

FRAMES = range(0, 120, 6)
CROP = 64
AVERAGE = """
from pathlib import Path
import numpy as np
from PIL import Image

for sequence in Path("/input").iterdir():
    paths = sorted(sequence.iterdir())
    assert [int(path.stem) for path in paths] == list(range(len(paths)))
    frames = [np.asarray(Image.open(path), np.uint16) for path in paths]
    Path("/output", sequence.name).mkdir()
    for at, path in enumerate(paths):
        blend = (3 * frames[at] + frames[max(at - 1, 0)]) // 4
        Image.fromarray(blend.astype(np.uint8)).save(Path("/output", sequence.name, path.name))
"""


def plain_lrap(model_name, frames, boxes, synsets):
    model = timm.create_model(model_name, pretrained=True).eval()
    mean, deviation = (np.array(model.pretrained_cfg[key], np.float32) for key in ("mean", "std"))
    crops = []
    for frame, (x, y, w, h) in zip(frames, boxes, strict=True):
        side = max(w, h, CROP)
        left = int(np.clip(x + (w - side) / 2, 0, frame.shape[1] - side))
        top = int(np.clip(y + (h - side) / 2, 0, frame.shape[0] - side))
        crop = Image.fromarray(frame[top : top + side, left : left + side]).resize((224, 224), Image.BILINEAR)
        crops.append((np.asarray(crop, np.float32) / 255 - mean) / deviation)
    with torch.no_grad():
        scores = model(torch.from_numpy(np.stack(crops)).permute(0, 3, 1, 2)).numpy()
    return label_ranking_average_precision_score(np.tile(np.isin(np.arange(1000), synsets), (len(crops), 1)), scores)


def test_a_temporal_enhancer_is_judged_on_crops_that_follow_the_object(small, shared):
    on_the_hub("timm/resnet18.a1_in1k")
    source, folder = shared / "data/otb_crossing", small.folder
    files = sorted((source / "img").iterdir())
    frames = [np.asarray(Image.open(files[at]).convert("RGB")) for at in FRAMES]
    boxes = np.loadtxt((source / "groundtruth_rect.txt").read_text().replace(",", " ").splitlines(), int)[FRAMES]
    boxes[:, 2:] += boxes[:, 2:] % 2  # even sides, so that centring a crop leaves no half pixel to round
    for name in ("videos/crossing", "tracks"):
        (folder / name).mkdir(parents=True)
    for at, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"videos/crossing/{at}.png")
    rows = [f'0 {x} {y} {x + w} {y + h} {at} 0 0 0 "Walker"' for at, (x, y, w, h) in enumerate(boxes)]
    (folder / "tracks/crossing.txt").write_text("\n".join(rows))
    ids = timm.data.ImageNetInfo().label_names()
    synsets = [ids.index(synset) for synset in ("n09835506", "n04509417", "n04039381", "n03888257")]
    (folder / "map.txt").write_text("".join(f"{ids[at]}\tWalker\tsomething\n" for at in synsets))
    (folder / "average.py").write_text(AVERAGE)
    python_image(folder / "average.tar", folder / "average.py")

    dataset = {"format": "vatic", "images": "videos", "truth": "tracks", "superclasses": "map.txt", "reference": None}
    track = {"protocol": "ug2-2019-classification", "judges": ["resnet"], "min_crop": CROP, "baselines": ["temporal"]}
    judges = {"resnet": {"kind": "timm", "model": "resnet18.a1_in1k"}}
    small.apply(dataset=dataset, track=track | {"decimals": 6}, judges=judges, tracks={"detect": None})
    team = small.team()
    image = team.send_image(small.slug, folder / "average.tar")
    scored = team.wait(team.submit(small.restore, name="average", external_data="none", image=image)["id"])

    wide = [frame.astype(np.uint16) for frame in frames]
    blended = [((3 * frame + wide[max(at - 1, 0)]) // 4).astype(np.uint8) for at, frame in enumerate(wide)]
    expected = plain_lrap("resnet18.a1_in1k", blended, boxes, synsets)
    assert values(scored)["lrap"] == pytest.approx(expected, abs=2e-6)
    assert abs(expected - plain_lrap("resnet18.a1_in1k", blended, [boxes[0]] * len(boxes), synsets)) > 2e-5
    assert abs(expected - plain_lrap("resnet18.a1_in1k", frames, boxes, synsets)) > 2e-5
    assert {row["name"] for row in team.leaderboard(small.restore)["rows"]} == {"average", "identity", "temporal"}
