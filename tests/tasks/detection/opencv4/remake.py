"""Store the boxes that OpenCV 4's Darknet reader finds with the generated networks. OpenCV 5 has no such reader.

Each .npy file beside this one has rows of x1, y1, x2, y2, score and class for scikit-image's photo of a cat. They
were made with OpenCV 4.14.0. After changing a network, run this in the project's environment, from the checkout's root:

    pip install --no-deps --target /tmp/opencv4 "opencv-python-headless<5"
    PYTHONPATH=/tmp/opencv4 python -m tests.judges.opencv4.remake
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from tests.support.judging import DARKNETS, darknet_table, photos


def boxes(name, change=("", ""), size=(96, 64), min_score=0.1):
    """Run one network, after one replacement in the text of its .cfg."""
    image = photos()[0]
    with tempfile.TemporaryDirectory() as folder:
        table = darknet_table(Path(folder), name)
        table["config"].write_text(table["config"].read_text().replace(*change))
        net = cv2.dnn.readNetFromDarknet(str(table["config"]), str(table["weights"]))
    net.setInput(cv2.dnn.blobFromImage(image, 1 / 255, size))
    cells = np.vstack(net.forward(net.getUnconnectedOutLayersNames()))
    cell, label = np.nonzero(cells[:, 5:] > min_score)
    centre, extent = cells[cell, :2] * image.shape[1::-1], cells[cell, 2:4] * image.shape[1::-1]
    xywh, score, kept = np.hstack([centre - extent / 2, extent]), cells[cell, 5 + label], []
    for one in np.unique(label):
        [rows] = np.nonzero(label == one)
        kept += list(rows[cv2.dnn.NMSBoxes(xywh[rows].tolist(), score[rows].tolist(), min_score, 0.45)])
    return np.column_stack([centre - extent / 2, centre + extent / 2, score, label])[kept].astype("<f4")


if __name__ == "__main__":
    cases = {name: boxes(name) for name in DARKNETS}
    cases["no-floor"] = boxes("yolov3", ("[yolo]", "[yolo]\nthresh=0"))
    cases["input-32"] = boxes("yolov3", ("=96\nheight=64", "=32\nheight=32"), (32, 32), 0.005)
    for case, rows in cases.items():
        np.save(Path(__file__).with_name(f"{case}.npy"), rows)
