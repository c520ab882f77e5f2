from benchmarks.rush import VICTIMS, compare


def test_small_rush_loses_nothing_and_gives_the_calm_boards(tmp_path, engine, s3):
    calm, storm = compare(tmp_path, engine, s3, teams=3, rounds=1)
    assert calm.faults == storm.faults == []
    assert (storm.counts["scored"], storm.counts["failed"], storm.counts["board rows"]) == (8, 1, 9)
    assert all(storm.counts[f"kills of {victim}"] == 1 for victim in VICTIMS)
