import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import qpn
from qpn.core.figures import save_plot
from qpn.studies.results import AFTER_SETTINGS
from qpn.studies.summary import curves


def row(**cells):
    usual = {"method": "joint", "dimension": 2, "copies": 10, "verified": True, "emulated": False}
    return dict.fromkeys(AFTER_SETTINGS) | usual | cells


def draw(rows, *arguments, **options):
    return qpn.plot_sweep(rows, *arguments, ax=Figure().subplots(), **options)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_a_share_has_wilsons_interval():
    (curve,) = curves([row(verified=seed < 9) for seed in range(10)], "dimension")
    (point,) = curve.points
    assert (point.value, point.low, point.high) == pytest.approx((0.9, 0.5958, 0.9821), abs=1e-4)


@pytest.mark.parametrize(("statistic", "truth"), [("median", 3), ("mean", 3), ("rms", 10**0.5)])
def test_intervals_cover_the_truth(statistic, truth):
    rng = np.random.default_rng(0)
    rows = [row(dimension=d, loss=loss) for d in range(200) for loss in rng.normal(3, 1, 30)]
    (curve,) = curves(rows, "dimension", "loss", statistic=statistic)
    assert 0.89 <= np.mean([point.low <= truth <= point.high for point in curve.points]) <= 0.99


def test_only_seeds_are_pooled():
    rows = [row(method=m, dimension=d, copies=c) for m in "ab" for d in (1, 2, 3) for c in (5, 6)]
    assert [len(curve.key) for curve in curves(rows, "dimension", by=["method"])] == [2] * 4
    assert legend(draw(rows, where={"Copies": "5.0"})) == ["a", "b"]


def test_emulation_and_failures_are_labelled():
    rows = [row(emulated=True), row(method="lattice"), row(error="died", verified=None)]
    ax = draw(rows, "dimension")
    assert legend(ax) == ["joint (emulated)", "lattice"]
    assert "1 failed" in ax.texts[0].get_text()
    assert "emulated" in draw(rows, "dimension", legend="none").texts[0].get_text()


def test_a_long_label_fits_a_figure_for_one_column():
    rows = [
        row(dimension=d, copies=n, quantum_weight_error=1 / n) for d in (1, 2, 3) for n in (1, 9)
    ]
    ax = qpn.plot_sweep(rows, "copies", "quantum_weight_error", size=(3.4, 2.2))
    ax.figure.draw_without_rendering()
    pyplot.close(ax.figure)
    assert all(ax.figure.bbox.contains(*at) for at in ax.yaxis.label.get_window_extent().corners())


def test_a_threshold_turns_a_number_into_a_share():
    ax = draw([row(loss=loss) for loss in (0.1, 0.2, 0.3, 0.4)], "dimension", "loss", below=0.35)
    assert ax.lines[0].get_ydata() == [0.75]


def test_a_second_result_is_a_dashed_reference():
    rows = [row(copies=n, loss=1 / n, cramer_rao=0.5 / n) for n in (10, 1000)]
    ax = draw(rows, None, ["loss", "cramer-rao"])
    assert (ax.get_xscale(), ax.get_yscale(), ax.lines[-1].get_linestyle()) == ("log", "log", "--")
    assert ax.lines[-1].get_ydata().tolist() == [0.05, 0.0005]


def test_text_stays_text():
    rows = [row(method=name) for name in ("_a", r"$\oops{$")]
    for x in ("dimension", "method"):
        ax = draw(rows, x, title="$x^$")
        ax.figure.draw_without_rendering()
    assert legend(draw(rows, "dimension"))[0] == "_a"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": "dimenson"}, "Did you mean 'dimension'"),
        ({"y": "lost"}, "Did you mean 'loss'"),
        ({"y": "cramer_rao"}, "no finished task"),
        ({"where": {"method": "qsq"}}, "no row has method = qsq"),
        ({"y": "method"}, "holds text"),
        ({"legend": "rihgt"}, "Did you mean 'right'"),
        ({"size": (3, 2)}, "size or ax"),
        ({"statistic": "mode"}, "unknown statistic"),
    ],
)
def test_bad_choices_are_refused(options, message):
    with pytest.raises(qpn.InputError, match=message):
        draw([row()], **options)


def test_a_threshold_must_be_a_number():
    with pytest.raises(qpn.InputError, match="below"):
        draw([row(loss=0.1)], "dimension", "loss", below=float("nan"))


def test_characters_that_the_font_lacks_get_one_message(tmp_path, caplog):
    title = "\N{CJK UNIFIED IDEOGRAPH-4E2D}\N{CJK UNIFIED IDEOGRAPH-6587}"
    save_plot(lambda ax: qpn.plot_sweep([row()], title=title, ax=ax), tmp_path / "figure.png")
    assert caplog.text.count("the font lacks") == 1


def test_rows_of_your_own_need_only_the_columns_that_are_drawn():
    rows = [{"layers": n, "score": np.float64(1 / n)} for n in (1, 2, 4)]
    assert draw(rows, "layers", "score").lines[0].get_ydata().tolist() == [1, 0.5, 0.25]
    for options in ({"x": "depth"}, {"y": "depth"}, {"by": "depth"}, {"where": {"depth": 1}}):
        with pytest.raises(qpn.InputError, match="'depth'"):
            draw(rows, **{"x": "layers", "y": "score"} | options)


@pytest.mark.parametrize("place", ["below", "right"])
def test_a_legend_is_in_words_and_clear_of_the_axes_at_the_size_asked_for(place):
    noise = "backend.noise.readout"
    rows = [row(copies=n, **{noise: chance}) for n in (1, 2) for chance in (0.1, 0.2)]
    ax = qpn.plot_sweep(rows, "copies", legend=place, size=(5, 3), xlabel="$N", ylabel="won")
    ax.figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert legend(ax) == ["chance that a bit flips = 0.1", "chance that a bit flips = 0.2"]
    assert not (box.overlaps(ax.bbox) or box.overlaps(ax.xaxis.label.get_window_extent()))
    assert ax.figure.bbox.contains(*box.p0)
    assert ax.figure.bbox.contains(*box.p1)
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"\$N", "won")
    ax.figure.savefig(stream := io.BytesIO(), format="pdf")
    pyplot.close(ax.figure)
    assert b"/MediaBox [ 0 0 360 216 ]" in stream.getvalue()
    assert b"/FontFile2" in stream.getvalue()
    assert b"/Type3" not in stream.getvalue()


@pytest.mark.parametrize(
    ("statistic", "losses", "expected"),
    [
        ("median", range(1, 21), (10.5, 6, 15)),
        ("median", [1, 2, 9], (2, 1, 9)),
        ("mean", [4], (4, 4, 4)),
        ("mean", [0, 2] * 450, (1, 0.93454, 1.06546)),
    ],
)
def test_intervals_agree_with_the_tables(statistic, losses, expected):
    (curve,) = curves([row(loss=loss) for loss in losses], "dimension", "loss", statistic=statistic)
    (point,) = curve.points
    assert (point.value, point.low, point.high) == pytest.approx(expected, abs=1e-4)
