import os
import subprocess
import sys
import tarfile

import numpy as np
import pytest
from safetensors.numpy import save

from sequester.containers.build import File, Folder, write_archive
from sequester.containers.interpreter import LIBRARIES, PACKAGES, PYTHON
from sequester_worker.sandbox.removal import remove
from tests.support import unavailable
from tests.support.challenges import values

# The CUDA build cannot be imported without 3 GB of libraries.
CPU_TORCH = "torch==2.13.0+cpu"
PACK = """
import pathlib, sys
from sequester.containers.interpreter import python_image
packages = ["torch", "torchgen", "typing_extensions", "safetensors", "numpy", "PIL"]
python_image(pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), packages)
"""
ENHANCE = """
import os
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file


class Photos(torch.utils.data.Dataset):
    files = sorted(Path("/input").glob("*.png"))

    def __len__(self):
        return len(self.files)

    def __getitem__(self, index):
        assert torch.utils.data.get_worker_info()
        return self.files[index].name, torch.tensor(np.array(Image.open(self.files[index]))).permute(2, 0, 1).float()


model = torch.nn.Conv2d(3, 3, 1, bias=False)
model.load_state_dict(load_file(os.path.join(torch.hub.get_dir(), "checkpoints/model.safetensors")))
with torch.inference_mode():
    for names, batch in torch.utils.data.DataLoader(Photos(), num_workers=2):
        for name, image in zip(names, model(batch)):
            Image.fromarray(image.clamp(0, 255).round().byte().permute(1, 2, 0).numpy()).save(f"/output/{name}")
"""


@pytest.fixture
def pytorch_image(tmp_path):
    """As `docker build` leaves one: it runs as root, and only root can read its weights."""
    (folder := tmp_path / "image").mkdir()
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", folder / "cpu", CPU_TORCH]
    if subprocess.run(pip, capture_output=True).returncode:
        unavailable(f"pip finds no {CPU_TORCH} (set PIP_EXTRA_INDEX_URL to PyTorch's index of CPU builds)")
    (script := folder / "enhance.py").write_text(ENHANCE)
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder / "cpu"), *sys.path])}
    subprocess.run([sys.executable, "-c", PACK, folder / "python.tar", script], env=env, check=True)
    with tarfile.open(folder / "python.tar") as archive:
        archive.extract(base := archive.next(), folder, filter="data")
    doubling = save({"weight": 2 * np.eye(3, dtype=np.float32)[..., None, None]})
    own = {
        "/root": Folder(0o700),
        "/root/.cache": Folder(0o700),
        "/root/.cache/torch/hub/checkpoints/model.safetensors": File(doubling, 0o600),
        "/app/enhance.py": script,
    }
    variables = {"PYTHONHOME": "/usr/local", "PYTHONPATH": PACKAGES, "LD_LIBRARY_PATH": LIBRARIES}
    write_archive(
        folder / "team.tar", layers=[folder / base.name, own], command=[PYTHON, "/app/enhance.py"], env=variables
    )
    yield folder / "team.tar"
    remove(folder)


def test_pytorch_image_built_the_ordinary_way_runs_unchanged(small, pytorch_image):
    team = small.apply(track={"memory": "2GB"}).team()
    image = team.send_image(small.slug, pytorch_image)
    entry = team.wait(team.submit(small.restore, name="doubling", external_data="none", image=image)["id"])
    assert entry["status"] == "scored", entry
    # The inputs are the references halved, so doubling them is wrong by 1 in half of the values.
    assert values(entry)["psnr"] == pytest.approx(10 * np.log10(255**2 / 0.5), abs=0.1)
