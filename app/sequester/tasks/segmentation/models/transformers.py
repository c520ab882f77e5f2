"""Segmentation models of the transformers library, such as SegFormer and Mask2Former."""

from transformers import AutoModelForSemanticSegmentation, AutoModelForUniversalSegmentation

from sequester.tasks.segmentation.judges import TransformersSegmenter
from sequester.tasks.segmentation.models.scores import best_classes
from sequester.values import Floats, Pixels
from sequester_worker.judges.files import read_json
from sequester_worker.judges.model import Model, Runtime, one_at_a_time
from sequester_worker.judges.runtimes.eager import inference, place
from sequester_worker.judges.runtimes.transformers import class_names, from_files, preparer

BY_QUERIES = ("mask2former", "maskformer")  # these give a mask for each query, which their processor puts together


def load(spec: TransformersSegmenter, runtime: Runtime) -> Model:
    by_queries = spec.config is not None and read_json(spec.config).get("model_type") in BY_QUERIES
    auto_class = AutoModelForUniversalSegmentation if by_queries else AutoModelForSemanticSegmentation
    processor, model = from_files(spec, auto_class, "post_process_semantic_segmentation")
    place(model, runtime.device)
    prepare = preparer(processor, spec.input_size)

    def segment(pixels: Pixels) -> Floats:
        inputs = prepare(pixels)
        with inference(runtime.device):
            outputs = model(**inputs.to(runtime.device))
            if by_queries:
                [mask] = processor.post_process_semantic_segmentation(outputs, target_sizes=[pixels.shape[:2]])
                numbers: Floats = mask.cpu().numpy()
                return numbers
            scores = outputs.logits[0].cpu().numpy()
        return best_classes(scores, pixels)

    return one_at_a_time(segment, class_names(model))
