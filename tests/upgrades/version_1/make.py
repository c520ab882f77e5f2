"""Makes installation.tar.xz beside this file. It needs the code of format version 1, and gcc.

    git worktree add OLD 24d3963 && cd OLD && ./run test --co -q
    PYTHONPATH=. .venv/bin/python THIS-FILE

The archive holds `home`, `backup`, the challenge's `files`, and `answers.json` with what that server answered.
"""

import io
import json
import shutil
import subprocess
import tarfile
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import onnx
import tomlkit
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from sequester.formats.superclasses import imagenet
from sequester.store import Store

from sequester.containers.build import layer_bytes, write_archive
from sequester.spec.judges import DarknetSpec
from sequester_worker.judges.load import load
from sequester_worker.sandbox.engine import private_engine
from tests.support.challenges import merged
from tests.support.datasets import voc, write
from tests.support.judging import darknet_table, whole_images
from tests.support.people import Person
from tests.support.pushing import Sender
from tests.support.servers import Server, eventually
from tests.support.studies import Inspection, scene

HERE = Path(__file__).parent
SYNSETS = list(imagenet())[:3]
PHASES = {
    "enhance": {"past": "past", "dry-run": "open", "final": "secret"},
    "classify": {"test": "objects"},
    "recognize": {"test": "objects"},
    "detect": {"dry-run": "open", "split": "renamed"},
    "restore": {"test": "hazy"},
    "inspect": {"test": "scenes"},
}
BLACK, BOXES = ["/entry", "/black.png", "png"], ["/entry", "/boxes.txt", "txt"]


def blocks(seed):
    return np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8).repeat(8, 0).repeat(8, 1)


def linear_model(path, shape, offset):
    """Each output is a weighted sum of the image's mean colours, plus its offset."""
    weights = np.random.default_rng(0).normal(0, 0.5, (3, offset.size))
    constants = {"w": np.float32(weights), "b": np.float32(offset.ravel()), "shape": np.int64(shape)}
    steps = [
        ("GlobalAveragePool", "x", "p"),
        ("Flatten", "p", "f"),
        ("Gemm", "f w b", "g"),
        ("Reshape", "g shape", "y"),
    ]
    graph = helper.make_graph(
        [helper.make_node(kind, given.split(), [made]) for kind, given, made in steps],
        "linear",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, 3, 32, 32])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9), path)


def judges(folder):
    darknet = darknet_table(folder)
    darknet["config"].write_text(darknet["config"].read_text().replace("[net]\n", "[net]\nletter_box=1\n"))
    linear_model(folder / "v8.onnx", [1, 7, 2], np.array([[16, 10], [16, 12], [20, 12], [20, 14], *[[0.6, 0.4]] * 3]))
    linear_model(folder / "classifier.onnx", [1, 1000], np.r_[1.2, 1.2, 1.2, np.zeros(997)])
    pixels = {"kind": "onnx", "channels": "rgb", "pixel_max": 1}
    return {
        "yolo": {key: getattr(value, "name", value) for key, value in darknet.items()} | {"max_detections": 40},
        "v8": pixels | {"task": "detection", "weights": "v8.onnx", "output": "yolov8", "class_names": "net.names"},
        "classifier": pixels | {"task": "classification", "weights": "classifier.onnx"},
    }, DarknetSpec(**darknet)


def labelled(folder, name, seeds, judge, classes, scratch):
    """The truth is some of what the judge finds, so that its scores are neither 0 nor 1."""
    images = [blocks(seed) for seed in seeds]
    found = whole_images(judge, images, Store(scratch))
    for at, image in enumerate(images):
        own = np.flatnonzero(found.item == at)[: 6 : 1 + at % 2]
        rows = [(found.classes[found.label[row]], *found.xyxy[row].round().astype(int)) for row in own]
        rows = [row for row in rows if row[0] in classes] + [(classes[at % len(classes)], 8, 8 + at % 5, 40, 40)]
        write(folder, {f"{name}/images/{name}{at:02}.png": image, f"{name}/labels/{name}{at:02}.xml": voc(*rows)})
    return {"format": "voc", "images": f"{name}/images", "truth": f"{name}/labels"}


def datasets(folder, judge, scratch):
    three, starts = ["cat", "cup", "traffic light"], {"open": 0, "past": 100, "secret": 200, "renamed": 300}
    tables = {
        name: labelled(folder, name, range(start, start + 24), judge, three[name == "open" :], scratch)
        for name, start in starts.items()
    }
    rows = "".join(f"secret{at:02},{('fog', 'rain')[at % 2]},scene{at // 2}\n" for at in range(24))
    write(folder, {"secret/table.csv": f"name,collection,group\n{rows}", "open/labels/test.json": "secret labels"})
    for at in range(12):
        clean = blocks(400 + at)
        write(folder, {f"hazy/clean/{at}.png": clean, f"objects/{at}.png": blocks(500 + at)})
        write(folder, {f"hazy/images/{at}_{n}.png": np.uint8(clean * (0.9 - at / 30 - n / 50) + 20) for n in (1, 2)})
        write(folder, {f"scenes/{at}.png": scene(at)})
    write(folder, {"objects.tsv": "".join(f"{at}\t{SYNSETS[at % 3]}\n" for at in range(12))})
    tables["open"]["release"], tables["renamed"]["release"] = "everything", "images"
    tables["secret"]["table"] = "secret/table.csv"
    return tables | {
        "hazy": {"format": "images", "images": "hazy/images", "reference": "hazy/clean"},
        "objects": {"format": "classes", "images": "objects", "truth": "objects.tsv"},
        "scenes": {"format": "images", "images": "scenes"},
    }


def tracks():
    tables = {
        "enhance": {"protocol": "ug2-2019-detection", "judges": ["yolo"], "analysis_judges": ["v8"]},
        "classify": {"protocol": "ug2-2019-classification", "judges": ["classifier"]},
        "recognize": {"protocol": "ug2-2018-recognition", "judges": ["classifier"]},
        "detect": {"protocol": "ug2-2019-poor-visibility", "baseline_judges": ["yolo"]},
        "restore": {"protocol": "restoration", "baselines": ["gamma"]},
        "inspect": {"protocol": "ug2-2018-inspection", "baselines": ["equalize"]},
    }
    for name, table in tables.items():
        phases = {phase: {"dataset": dataset, "results": "live"} for phase, dataset in PHASES[name].items()}
        table |= {"sample": "open", "memory": "256MB", "cpus": 1, "phases": phases}
    for track, phase in (("enhance", "past"), ("enhance", "final"), ("recognize", "test")):
        tables[track]["phases"][phase]["results"] = "sealed"
    tables["detect"]["phases"]["split"]["private_share"] = 0.5
    return tables


def program(folder):
    options = ["-Os", "-static", "-nostdlib", "-fno-stack-protector", "-s", "-Wl,--build-id=none", "-fno-ident"]
    subprocess.run(["gcc", *options, HERE / "entry.c", "-o", folder / "entry"], check=True)
    Image.new("RGB", (64, 48)).save(black := io.BytesIO(), "PNG")
    boxes = b"cup 0.9 8 8 40 40\ntraffic light 0.8 8 10 40 40\n"
    return {"/entry": folder / "entry", "/black.png": black.getvalue(), "/boxes.txt": boxes}


def enter(small, files):
    """Owls leave each image as it is, and Moles make it black."""
    person = Person(small.server, "owl@example.org").signed_up(small.slug, "Owl").in_team(small.slug, "Owls")
    owls, pusher, path = person.client(), Sender(small), f"/challenges/{small.slug}"
    moles = small.team("Moles")
    owls.post(f"{path}/terms", {"version": owls.get(f"{path}/terms")["version"]})
    write_archive(archive := small.folder / "entry.tar", layers=[files], command=["/entry"])
    images = {team: team.send_image(small.slug, archive) for team in (owls, moles)}
    pusher.push([layer_bytes(files)]).raise_for_status()

    def send(team, phase, command=None, name="entry", **options):
        options |= {"image": images[team], "command": command, "external_data": "COCO" if team is moles else "none"}
        sent = team.wait(team.submit(f"{small.slug}/{phase}", name=name, **options)["id"])
        assert sent["status"] == "scored" or name == "broken", sent
        return sent

    for track, phases in PHASES.items():
        for phase in (f"{track}/{name}" for name in phases):
            last = send(owls, phase, BOXES if track == "detect" else None)
            if track not in ("detect", "inspect"):
                send(moles, phase, BLACK)
    send(moles, "restore/test", ["/absent"], "broken")
    send(moles, "restore/test", sample_only=True)
    hidden = send(moles, "restore/test", name="copied")
    results = [{"image_id": f"open{at:02}", "category_id": 1, "bbox": [8, 8, 32, 32], "score": 0.5} for at in range(12)]
    upload = moles.send_predictions(small.slug, write(small.folder, {"found.json": json.dumps(results)}) / "found.json")
    moles.wait(
        moles.submit(f"{small.slug}/detect/dry-run", name="file", external_data="none", predictions=upload)["id"]
    )
    pusher.upload(b"half", 8)
    return {"owls": owls, "moles": moles, "pusher": pusher.client}, images[owls], hidden["id"], last["id"]


def organize(small, hidden, verified):
    server, admin, path = small.server, small.server.admin, f"/challenges/{small.slug}"
    admin.post(f"{path}/sanctions", {"kind": "hidden", "reason": "It is another team's.", "submission": hidden})
    admin.post(f"{path}/announcements", {"title": "Welcome"})
    admin.grant(f"{small.slug}/restore/test", "Moles", submissions=2)
    admin.offer_base(small.slug, "tiny", admin.send_image(small.slug, small.folder / "entry.tar"))
    colleague = Person(server, "colleague@example.org").signed_up(small.slug, "Colleague")
    invited = admin.post(f"{path}/organizers/invitations", {"email": colleague.email})
    colleague.accept(invited["url"]).raise_for_status()
    admin.request("DELETE", f"{path}/organizers/{colleague.user['id']}")
    Person(server, "late@example.org").handed_link(small.slug)

    small.apply(tracks={"inspect": {"phases": {"test": {"closes": datetime.now(UTC).replace(microsecond=0)}}}})
    small.open_study(ratings_per_pair=2, checks_per_sitting=2)
    assert all(small.rater(f"simulated {number}", seed=number).sit() for number in range(2))
    admin.post(f"{small.study}/close")
    small.rated_board()
    admin.reveal(f"{small.slug}/enhance/past")
    for order in (f"{path}/reports", f"/submissions/{verified}/verifications"):
        number = admin.post(order, {})["id"]
        eventually(lambda: admin.get(f"{order}/{number}")["status"] == "ready")  # noqa: B023
    admin.request("PATCH", f"{path}/draft", json={"at": [], "values": {"description": "Only in the draft."}})
    proposal = small.edit(title="A proposed title", tracks={"restore": {"decimals": 3}}).upload()
    proposal.previewed(proposal.propose())
    small.edit(title="A small challenge", tracks={"restore": {"decimals": None}})


def answers(small, clients, image):
    admin, slug, path = small.server.admin, small.slug, f"/challenges/{small.slug}"
    phases = [f"{slug}/{track}/{name}" for track in PHASES for name in PHASES[track]]
    return {
        "tokens": {name: client.token for name, client in clients.items()},
        "accounts": {name: client.get("/me") for name, client in clients.items()},
        "image": image,
        "challenge": admin.get(path),
        "boards": {phase: admin.leaderboard(phase) for phase in phases},
        "public boards": {phase: small.server.client().leaderboard(phase) for phase in phases},
        "winners": admin.get(f"{path}/tracks/enhance/phases/past/leaderboard/winners"),
        "commitments": {phase: admin.commitments(phase) for phase in phases},
        "submissions": {phase: admin.submissions(phase) for phase in phases},
        "lists": {
            name: list(admin.pages(f"{path}/{name}")) for name in ("teams", "announcements", "sanctions", "bases")
        },
        "pushed": clients["pusher"].images(slug),
        "ratings": small.export(),
    }


def make(root):
    with private_engine(root / "engine") as engine, Server(root / "home", engine) as server:
        api, workers = server.serve("--no-workers"), [server.worker("light"), server.worker("heavy")]
        (root / "files").mkdir()
        small = Inspection(server, root / "files", items=0)
        small.slug, small.phase = "first", "first/inspect/test"
        small.path = "/challenges/first/tracks/inspect/phases/test"
        tables, darknet = judges(small.folder)
        data = datasets(small.folder, load(darknet, "labels", "cpu", root, plain=True), root / "scratch")
        small.tables |= {"slug": "first", "terms": "For tests only.", "judges": tables, "datasets": data}
        small.tables["tracks"] = tracks()
        small.edit = lambda **changes: edit(small, changes)
        clients, image, hidden, last = enter(small.apply(), program(root))
        organize(small, hidden, last)
        eventually(lambda: not server.sql("SELECT id FROM jobs"))
        Store(server.home / "blobs").put(b"nothing names this")
        server.json("clean")
        for worker in workers:
            worker.kill()  # so that they stay on record, and the next submission stays in the queue
        clients["owls"].submit("first/classify/test", name="queued", external_data="none", image=image)
        (root / "answers.json").write_text(json.dumps(answers(small, clients | {"organizer": server.admin}, image)))
        server.json("backup", root / "backup")
        api.terminate()
    tables = [name for (name,) in server.sql("SELECT name FROM sqlite_master WHERE type = 'table'")]
    empty = [name for name in tables if not server.sql(f"SELECT 1 FROM {name} LIMIT 1")]
    assert not empty, empty


def edit(small, changes):
    small.file.write_text(tomlkit.dumps(merged(small.tables, changes)))
    return small


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


with tempfile.TemporaryDirectory() as scratch:
    make(root := Path(scratch))
    for cache in ("models", "engine", "work", "broker", "config"):
        shutil.rmtree(root / "home" / cache, ignore_errors=True)
    (root / "home/processes.log").unlink()
    with tarfile.open(HERE / "installation.tar.xz", "w:xz", preset=9) as archive:
        for name in ("home", "backup", "files", "answers.json"):
            archive.add(root / name, name, filter=anonymous)
