import re
import socket
from dataclasses import replace

import numpy as np

from sequester.storage.store import file_hash
from sequester_worker.sandbox import images
from sequester_worker.sandbox.inputs import draw_names

COPY = "cp -r /input/. /output"


def test_a_copy_of_the_input_is_the_input(bench):
    result = bench.sh(COPY)
    assert (result.failure, result.outputs) == (None, bench.pictures)


def test_there_is_no_network(bench):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        knock = f"nc -w 1 127.0.0.1 {port} </dev/null 2>/dev/null || echo refused"
        result = bench.sh(f"ls /sys/class/net; ip route; cat /etc/resolv.conf; {knock}")
    assert result.log.split() == ["lo", "refused"]


def test_only_output_and_memory_backed_folders_are_writable(bench):
    script = """
        for folder in $(find / -type d ! -path '/proc/*' ! -path '/sys/*' 2>/dev/null); do
            touch $folder/probe 2>/dev/null && echo $folder
        done
        for file in /input/* /etc/hosts /etc/passwd; do (echo >> $file) 2>/dev/null && echo $file; done
    """
    image = bench.image(script, settings={"Volumes": {"/data": {}}})
    assert set(bench.run(image).log.split()) == {"/output", "/tmp", "/dev/shm", "/dev/mqueue"}


def test_the_container_has_no_privileges_whatever_its_image_asks(bench):
    settings = {"User": "0", "Healthcheck": {"Test": ["CMD", "true"]}, "Labels": {"theirs": "1"}}
    script = "cat /proc/self/status; env"
    image = bench.image(script, env={"NVIDIA_VISIBLE_DEVICES": "all", "NVIDIA_REQUIRE_X": "1"}, settings=settings)
    log = bench.run(image).log
    status = dict(re.findall(r"(\w+):\t(\S+)", log))
    assert status["Uid"] != "0"
    assert (int(status["CapEff"], 16), int(status["CapBnd"], 16)) == (0, 0)
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert "NVIDIA_VISIBLE_DEVICES=void" in log and "NVIDIA_REQUIRE" not in log
    loaded = bench.api.inspect_image(images.use(image, bench.host))["Config"]
    assert "theirs" not in loaded["Labels"] and "Healthcheck" not in loaded


def test_the_kernel_holds_the_limits_of_the_track(bench):
    files = "memory.max memory/memory.limit_in_bytes pids.max pids/pids.max cpu.max cpu/cpu.cfs_quota_us"
    result = bench.sh(f"cd /sys/fs/cgroup; cat {files} 2>/dev/null", memory=256 << 20, cpus=0.5)
    assert result.log.split()[:3] == [str(256 << 20), "4096", "50000"]


def test_no_name_hash_or_other_file_of_the_dataset_is_visible(bench):
    truth = bench.store.put(b"the truth")
    result = bench.sh("find / ! -path '/proc/*' ! -path '/sys/*'; env; cat /proc/self/mountinfo /proc/1/cmdline")
    for secret in ["secret-cat", truth, str(bench.store.folder), *(picture.blob for picture in bench.pictures)]:
        assert secret not in result.log
    assert len(re.findall(r"^/input/", result.log, re.M)) == len(bench.items)


def test_names_are_drawn_anew_for_each_run(bench):
    first, second = (set(bench.sh("ls /input").log.split()) for _ in range(2))
    assert len(first) == len(second) == 3 and not first & second


def test_no_order_of_the_files_follows_the_order_of_the_items(bench):
    bench.fill(200)
    place = {file_hash(bench.store.path(picture.blob)): index for index, picture in enumerate(bench.pictures)}
    script = "cd /input; set -- $(find . -type f); sha256sum $@; stat -c '%n %i %z|%Y %h %a' $@"
    lines = bench.sh(script).log.splitlines()
    items = [place[line.split()[0]] for line in lines[:200]]
    orders, constants = zip(*(line.split("|") for line in lines[200:]), strict=True)
    names, inodes, changed = zip(*(order.split(" ", 2) for order in orders), strict=True)
    assert len(set(constants)) == 1
    for key in (range(200), names, list(map(int, inodes)), changed):
        rank = np.argsort(np.argsort(key, kind="stable"))
        assert abs(np.corrcoef(rank, items)[0, 1]) < 0.4  # 5.6 standard deviations of a random order


def test_frames_keep_their_order_in_a_folder_for_each_sequence(bench):
    bench.fill(12)
    frames = [replace(item, sequence="secret-video", frame=100 - 2 * n) for n, item in enumerate(bench.items[:11])]
    bench.items = [*frames, bench.items[11]]
    result = bench.sh(f"{COPY}; sha256sum /input/*/*", sequences=True)
    assert result.outputs == bench.pictures and "secret" not in result.log
    listed = re.findall(r"(\w+)  /input/(\w+)/(\d+)\.png", result.log)
    video = [(blob, int(frame)) for blob, _, frame in listed if blob != bench.pictures[11].blob]
    assert video == [(bench.pictures[10 - frame].blob, frame) for frame in range(11)]
    assert len({folder for _, folder, _ in listed}) == 2


def test_sequences_are_hidden_on_other_tracks(bench):
    items = [replace(item, sequence="video") for item in bench.items]
    assert not any("/" in name for name in draw_names(items, sequences=False))
