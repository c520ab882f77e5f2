"""Any ImageNet classifier in ONNX, with its input described in the challenge file."""

from sequester.datasets.image_files import resized
from sequester.tasks.classification.evidence import checked
from sequester.tasks.classification.judges import OnnxClassifier
from sequester_worker.judges.model import Model, Runtime
from sequester_worker.judges.runtimes.foreign import OnnxFile


def load(spec: OnnxClassifier, runtime: Runtime) -> Model:
    file = OnnxFile(spec)
    return file.model(lambda pixels: file.run(resized(pixels, file.size))[0], checked, [])
