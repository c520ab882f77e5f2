"""Small models and plain references for the judges' tests."""

from itertools import pairwise

import numpy as np
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from skimage import data

from sequester.datasets.image_files import keep
from sequester.plugins.tasks import Examination
from sequester.spec.tracks import TrackSpec
from sequester.tasks.detection.models.darknet_config import read_layers
from sequester.values import Dataset, Item, Objects, Truth
from sequester_worker.judges.examine import MemoryCache, examine
from tests.support import unavailable


def photos():
    return [data.chelsea()[::2, ::2].copy(), data.astronaut()[::2, 64:448:2].copy(), data.coffee()[::3, ::3].copy()]


def truth_of(images, item=None, xyxy=None):
    items = [Item(f"{i:03}", image.shape[1], image.shape[0], str(i)) for i, image in enumerate(images)]
    item = np.arange(len(items)) if item is None else np.array(item)
    xyxy = None if xyxy is None else np.array(xyxy, float)
    return Truth(items, objects=Objects(["thing"], np.ones((1, 1000), bool), item, item * 0, item, xyxy))


def whole_images(judge, images, store):
    return examined(judge, [keep(image, store) for image in images], truth_of(images), store)


def examined(judge, images, truth, store, min_crop=224, cache=None):
    given = Examination(images, Dataset(truth, images), TrackSpec.model_construct(min_crop=min_crop), store)
    return examine(judge, given, cache or MemoryCache())


def assert_same_boxes(found, xyxy, score, label, pixels=0.05, at_least=5):
    """Every box has its twin, in any order."""
    assert len(found.score) == len(score) >= at_least
    twins = (
        (np.abs(found.xyxy[:, None] - np.asarray(xyxy)).max(axis=2) < pixels)
        & (np.abs(found.score[:, None] - np.asarray(score)) < 1e-4)
        & (found.label[:, None] == np.asarray(label))
    )
    assert twins.any(axis=0).all() and twins.any(axis=1).all()


def on_the_hub(repository):
    try:
        hf_hub_download(repository, "config.json")
    except (HfHubHTTPError, LocalEntryNotFoundError):
        unavailable(f"the hub does not give {repository}")
    return repository


def conv(filters, size=3, stride=1, activation="leaky", normalize=1, groups=1):
    return (
        f"[convolutional]\nbatch_normalize={normalize}\nfilters={filters}\nsize={size}\nstride={stride}\npad=1\n"
        f"groups={groups}\nactivation={activation}\n"
    )


def pool(size, stride):
    return f"[maxpool]\nsize={size}\nstride={stride}\n"


def route(layers):
    return f"[route]\nlayers={layers}\n"


def yolo(mask, extra="", activation="linear"):
    anchors = "anchors=6,8, 12,10, 20,30, 40,28"
    return conv(16, 1, 1, activation, 0) + f"[yolo]\nmask={mask}\n{anchors}\nclasses=3\nnum=4\n{extra}\n"


NET = "[net]\nwidth=96\nheight=64\nchannels=3\n"
SHORTCUT = "[shortcut]\nfrom=-3\nactivation=linear\n"
UPSAMPLE = "[upsample]\nstride=2\n"
REGION = conv(16, 1, 1, "linear", 0) + "[region]\nanchors=0.6,0.9, 2.5,1.8\nclasses=3\ncoords=4\nnum=2\nsoftmax=1\n"
DARKNETS = {
    "yolov3": [conv(8), conv(16, stride=2), conv(8, 1), conv(16), SHORTCUT, conv(16, stride=2), conv(32, stride=2)],
    "yolov3-tiny": [conv(8), pool(2, 2), conv(16), pool(2, 2), conv(16), pool(2, 2), conv(32), pool(2, 1), conv(16)],
    "yolov2": [conv(8), pool(2, 2), conv(16), pool(2, 2), conv(16), pool(2, 2), conv(32), route(-3), conv(8, 1)],
    "yolov2-tiny": [conv(8), pool(2, 2), conv(16), pool(2, 2), conv(16), pool(2, 2), conv(32), pool(2, 1), REGION],
    "yolo-fastest": [conv(16, stride=2), conv(16, 5, 2, groups=16), "[dropout]\nprobability=.2\n", conv(16, stride=2)],
    "yolov4-tiny": [conv(16, stride=2), conv(16, stride=2), route("-1\ngroups=2\ngroup_id=1"), conv(8, 3, 2, "mish")],
}
DARKNETS["yolov3"] += [yolo("2,3"), route(-3), conv(8, 1), UPSAMPLE, route("-1, 5"), conv(16), yolo("0,1")]
DARKNETS["yolov3-tiny"] += [yolo("2,3"), route(-3), conv(8, 1), UPSAMPLE, route("-1, 4"), yolo("0,1")]
DARKNETS["yolov2"] += ["[reorg]\nstride=2\n", route("-1,-4"), conv(16), REGION]
DARKNETS["yolo-fastest"] += [pool(3, 1), route(-2), pool(5, 1), route("-1,-3,-4"), yolo("1,2")]
DARKNETS["yolov4-tiny"] += [conv(8, activation="swish"), yolo("1,2", "scale_x_y=1.1")]


def darknet_table(folder, name="yolov3", sections=None):
    """Write a small network with the layer types of a real one, or with these sections, and seeded random weights."""
    files = {"config": folder / "net.cfg", "weights": folder / "net.weights", "class_names": folder / "net.names"}
    files["config"].write_text(NET + "".join(sections or DARKNETS[name]))
    files["class_names"].write_text("cat\ntraffic light\ncup\n")
    random, numbers = np.random.default_rng(3), []
    layers = read_layers(files["config"], None)
    for before, layer in pairwise(layers):
        if layer.kind == "convolutional":
            filters, fan_in = layer.shape[0], before.shape[0] // layer.integer("groups") * layer.integer("size") ** 2
            numbers.append(random.normal(0, 0.2, filters))
            if layer.options["batch_normalize"] == "1":
                numbers += [random.uniform(0.8, 1.6, filters), random.normal(0, 0.2, filters)]
                numbers.append(random.uniform(0.5, 1.5, filters))
            numbers.append(random.normal(0, fan_in**-0.5, filters * fan_in))
    header = [0, 1, 0, 7] if name.startswith("yolov2") else [0, 2, 0, 7, 0]
    files["weights"].write_bytes(np.array(header, "<i4").tobytes() + np.concatenate(numbers).astype("<f4").tobytes())
    return {"kind": "darknet", **files}
