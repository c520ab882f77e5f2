import hashlib
import json
import subprocess
from datetime import UTC, datetime, timedelta

from tests.support.challenges import OTHER_BOX
from tests.support.servers import eventually


def test_each_change_is_published_and_whoever_holds_the_data_can_recompute_it(small):
    server, visitor = small.server, small.server.client()
    small.apply(tracks={"restore": None})
    small.apply(title="No rule")
    small.label(OTHER_BOX)
    small.apply()
    small.apply(rules="Be kind.")
    before = visitor.commitments(small.detect)
    assert [each["changed"] for each in before] == [[], ["test set"], ["rules"]]
    assert {(each["salt"], each["statement"]) for each in before} == {(None, None)}
    assert all(each["sha256"] in visitor.http.get(f"{server.url}/c/{small.slug}").text for each in before)

    server.admin.reveal(small.detect)
    after = visitor.commitments(small.detect)
    made = [hashlib.sha256((each["salt"] + each["statement"]).encode()).hexdigest() for each in after]
    assert made == [each["sha256"] for each in before]
    by_hand = (
        "mkdir -p by-hand/images by-hand/truth by-hand/reference; cp -r images by-hand/images; "
        "cp -r labels by-hand/truth; cp -r clean by-hand/reference; cd by-hand; "
        "find * -type f -not -path '*/.*' -exec sha256sum {} + | LC_ALL=C sort | sha256sum"
    )
    files = subprocess.check_output(["sh", "-c", by_hand], cwd=small.folder, text=True).split()[0]
    assert json.loads(after[-1]["statement"])["test set"]["files"] == files

    check = ("commitments", small.detect, "--check", small.file)
    assert server.run(*check, token=server.admin.token).returncode == 0
    small.label((1, 1, 9, 9))
    done = server.run(*check, token=server.admin.token)
    assert done.returncode == 1 and "in: test set." in done.stderr


def test_the_clock_publishes_one_hash_at_the_opening_and_postponing_takes_none_back(small):
    visitor, far = small.server.client(), {"opens": "2100-01-01T00:00:00Z"}
    small.apply(phase=far, tracks={"restore": None})
    assert visitor.commitments(small.detect) == []
    opens = datetime.now(UTC) + timedelta(seconds=2)
    small.apply(phase={"opens": opens.isoformat()})
    eventually(lambda: visitor.commitments(small.detect), 20)
    [first] = visitor.commitments(small.detect)
    assert datetime.fromisoformat(first["published_at"]) >= opens
    small.apply(phase=far)
    kept, change = visitor.commitments(small.detect)
    assert (kept, change["changed"]) == (first, ["rules"])
