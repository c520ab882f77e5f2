"""A judge's files from the Hugging Face hub, fetched once so that workers need no internet."""

from pathlib import Path

from sequester.errors import Refusal, Unavailable
from sequester.spec.judges import HubSpec, JudgeSpec

FILES = {"config": "config.json", "preprocessor": "preprocessor_config.json", "weights": "model.safetensors"}


def pinned(spec: JudgeSpec) -> JudgeSpec:
    """Return the spec with every file that it needs on this disk. Files that it already names are kept."""
    if not isinstance(spec, HubSpec) or not (repository := spec.repository):
        return spec
    missing = [key for key, value in spec if key in FILES and value is None]
    return spec.model_copy(update={key: _download(repository, spec.revision, key) for key in missing})


def _download(repository: str, revision: str | None, key: str) -> Path:
    from huggingface_hub import constants, errors, hf_hub_download

    # Otherwise each request also tells the hub about the caller's environment.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    own_file = f"give the file yourself as `{key}`"
    try:
        return Path(hf_hub_download(repository, FILES[key], revision=revision))
    except errors.HFValidationError:
        raise Refusal(
            f"{repository!r} is not the name of a hub model, which reads owner/name. For a model on disk, {own_file}."
        ) from None
    except errors.RevisionNotFoundError:
        raise Refusal(f"{repository} has no revision {revision!r}. Give a branch, a tag or a commit.") from None
    except errors.RepositoryNotFoundError:
        raise Refusal(
            f"The hub has no model {repository} that you may read. Check the name, set HF_TOKEN if the model is "
            f"private or gated, or {own_file}."
        ) from None
    except errors.RemoteEntryNotFoundError:
        advice = "Pickled weights are never loaded: convert them, and " if key == "weights" else "Check the name, or "
        raise Refusal(f"The hub has no {FILES[key]} for {repository}. {advice}{own_file}.") from None
    except (errors.LocalEntryNotFoundError, errors.HTTPError):  # type: ignore[attr-defined]  # of its HTTP client
        raise Unavailable(
            f"The hub did not give {FILES[key]} of {repository}. Check the name and the connection, or {own_file}."
        ) from None
