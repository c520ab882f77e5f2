from tests.support.challenges import values


def test_try_scores_both_parts_and_can_draw_the_servers(small):
    server = small.apply(phase={"private_share": 0.5}, tracks={"detect": None}).server
    arguments = ("try", small.file, "restore/test", "baseline:identity")

    def parts(*more):
        cells = server.json(*arguments, *more, token=server.admin.token)["cells"]
        return [values({"cells": [c for c in cells if c.get("part") == part]}) for part in ("public", "private")]

    public, private = parts()
    assert public.keys() == private.keys() == {"psnr", "ssim"} and public != private
    rows = [client.leaderboard(small.restore)["rows"][0] for client in (server.client(), server.admin)]
    assert parts("--server-split") == [values(row) for row in rows]
