from tests.support.challenges import values
from tests.support.datasets import noise, write


def test_psnr_follows_the_clean_images_and_not_the_labels(small):
    small.apply(tracks={"detect": None})
    [identity] = small.server.admin.submissions(small.restore, baselines=True)

    # With its outputs evicted, it could be judged again only by a new run.
    small.server.sql("UPDATE runs SET outputs = NULL WHERE submission_id = :id", id=identity["id"])
    small.label((3, 5, 41, 43))
    assert small.apply().revision["rescored"]
    assert small.server.sql("SELECT outputs FROM runs WHERE submission_id = :id", id=identity["id"]) == [(None,)]
    assert small.server.admin.submission(identity["id"])["cells"] == identity["cells"]

    write(small.folder, {"clean/original00.png": noise(99)})
    assert values(small.apply().server.admin.submission(identity["id"]))["psnr"] < values(identity)["psnr"]
