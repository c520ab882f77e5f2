import json
import math
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy.ndimage import gaussian_filter

from sequester.datasets.reading import survey
from sequester.errors import Problems
from sequester.spec.datasets import DatasetSpec
from sequester.stats.cells import measure
from sequester.tasks.charts import drawing
from sequester.tasks.charts.evidence import contrast, delta_e, read_charts

CHART, REGIONS = drawing.draw(np.random.default_rng(0))
HEADER = "image,x1,y1,x2,y2,shows"
TABLE = "\n".join([HEADER, *(",".join(map(str, ("chart", *region))) for region in REGIONS)])


def pixels(values):
    return np.clip(np.rint(values), 0, 255).astype(np.uint8)


def truth_of(folder, table=TABLE):
    (folder / "images").mkdir(exist_ok=True)
    for name in ("a-photo", "chart"):
        Image.fromarray(pixels(CHART)).save(folder / "images" / f"{name}.png")
    (folder / "regions.csv").write_text(table)
    return survey(DatasetSpec(format="images", images=folder / "images", charts=folder / "regions.csv")).truth


@pytest.fixture
def cells(tmp_path):
    truth = truth_of(tmp_path)

    def of(output):
        readings = read_charts(lambda item: pixels(output), truth)
        return {cell.metric: cell for cell in measure(readings, truth, ["contrast", "resolution", "delta-e"])}

    return of


def test_a_clean_chart_reads_as_drawn_and_the_photo_beside_it_is_left_out(cells):
    found = cells(CHART)
    assert found["contrast"].value == pytest.approx(0.6, abs=0.003)
    assert (found["resolution"].value, found["delta-e"].value, found["contrast"].groups) == (0.25, 0, 1)


@pytest.mark.parametrize("sigma", [1, 1.5, 2.5])
def test_blur_lowers_contrast_by_the_gaussians_transfer_function(cells, sigma):
    found = cells(gaussian_filter(CHART, (sigma, sigma, 0)))
    theory = {period: 0.6 * math.exp(-2 * (math.pi * sigma / period) ** 2) for period in drawing.PERIODS}
    assert list(found["contrast"].per_class.values()) == pytest.approx(list(theory.values()), abs=0.005)
    assert found["resolution"].value == pytest.approx(1 / min(p for p, value in theory.items() if value >= 0.1))


def test_sharpening_raises_contrast_and_noise_does_not(cells):
    soft = drawing.blurred(CHART, 1.5)
    before = cells(soft)["contrast"].value
    sharp = np.asarray(Image.fromarray(pixels(soft)).filter(ImageFilter.UnsharpMask(2, 100, 0)))
    assert cells(sharp)["contrast"].value > before + 0.1
    noisy = soft + np.random.default_rng(0).normal(0, 20, soft.shape)
    assert cells(noisy)["contrast"].value == pytest.approx(before, abs=0.01)


def test_regions_grow_with_a_larger_output(cells):
    found = cells(np.asarray(Image.fromarray(pixels(CHART)).resize((1024, 1024), Image.Resampling.LANCZOS)))
    assert (found["contrast"].value, found["delta-e"].value) == pytest.approx((0.6, 0), abs=0.01)


def test_a_photographed_grating_may_lean_and_be_off_its_stated_period():
    y, x = np.mgrid[:90, :110]
    grating = 100 * (1 + 0.4 * np.sin(2 * np.pi * (x + 0.06 * y) / 7.4))
    assert contrast(pixels(grating[:, :, None].repeat(3, 2)), 7) == pytest.approx(0.4, abs=0.005)
    assert contrast(np.zeros((30, 30, 3), np.uint8), 7) == 0


def test_a_known_cast_gives_the_published_ciede2000():
    from skimage.color import lab2rgb

    # Pair 17 of Sharma, Wu and Dalal's test data.
    true, cast = 255 * lab2rgb(np.array([[50, 2.5, 0], [73, 25, -18]]))
    dithered = pixels(cast + np.random.default_rng(0).uniform(-0.5, 0.5, (200, 200, 3)))
    assert delta_e(dithered, true) == pytest.approx(27.1492, abs=0.01)


def test_regions_as_a_spreadsheet_saves_them_read_the_same(tmp_path):
    clean = truth_of(tmp_path, f"{HEADER}\nchart,0,0,60,60,7.5\nchart,5,5,9,9,#a0b0c0").charts
    saved = "\ufeffMine\r\nShows;File;Left;Top;X2;Y2\r\n#A0B0C0;Chart.PNG;5;5;9;9\r\n;;;;;\r\n7,5;chart;0;0;60;60"
    found = truth_of(tmp_path, saved).charts
    assert all(np.array_equal(getattr(found, key), value) for key, value in vars(clean).items())


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("chart,0,0,600,60,8", "inside 512x512"),
        ("chart,0,0,60,60,2", "at least 2.5 pixels"),
        ("chart,0,0,60,60,123456", "A colour starts with #"),
        ("chart,0,0,60,60,red", "'red' is not a grating's period"),
        ("chart,0,0,nan,60,8", "'nan' is not a number for x2"),
        ("chart,0,0,60,60", "It has no shows"),
        ("other,0,0,60,60,8", "There is no image 'other'"),
    ],
)
def test_a_bad_region_is_refused_by_its_line(tmp_path, row, message):
    with pytest.raises(Problems, match=f"regions.csv, line 2: .*{message}"):
        truth_of(tmp_path, f"{HEADER}\n{row}")


def test_new_charts_are_ready_to_try(tmp_path):
    def sequester(*arguments):
        return subprocess.run([sys.executable, "-m", "sequester", *arguments], capture_output=True, check=True).stdout

    sequester("new", "charts", tmp_path)
    printed = sequester("try", tmp_path / "challenge.toml", "charts/test", "baseline:identity", "--json")
    values = {cell["metric"]: cell["value"] for cell in json.loads(printed)["cells"]}
    assert set(values) == {"contrast", "delta-e", "resolution"}
    assert 0.1 < values["contrast"] < 0.5 and 3 < values["delta-e"] < 15
