"""Any segmentation model in ONNX, with its input described in the challenge file."""

import cv2
import numpy as np

from sequester.errors import Refusal
from sequester.tasks.segmentation.evidence import checked
from sequester.tasks.segmentation.judges import OnnxSegmenter
from sequester.tasks.segmentation.models.scores import best_classes
from sequester.values import Floats, Pixels
from sequester_worker.judges.files import read_names
from sequester_worker.judges.model import Model, Runtime
from sequester_worker.judges.runtimes.foreign import OnnxFile


def load(spec: OnnxSegmenter, runtime: Runtime) -> Model:
    file, classes = OnnxFile(spec), read_names(spec.class_names)

    def segment(pixels: Pixels) -> Floats:
        [output] = file.run(cv2.resize(pixels, file.size))
        if np.issubdtype(output.dtype, np.integer):  # the model has chosen the classes itself
            return output.squeeze()
        scores = output[0].transpose(2, 0, 1) if spec.layout == "nhwc" and output.ndim == 4 else output[0]
        if scores.ndim != 3 or len(scores) != len(classes):
            raise Refusal(
                f"{spec.weights.name} gives an array of shape {output.shape}. It must give each pixel a score for each "
                f"of the {len(classes)} classes, in the input's layout, or a whole class number. Check `class_names`."
            )
        return best_classes(scores, pixels)

    return file.model(segment, lambda mask: checked(mask, len(classes)), classes)
