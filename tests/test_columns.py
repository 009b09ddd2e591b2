"""What each kind of column becomes."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from helpers import dense, make_tables, read

from gcn_lightning.errors import InputError

PEOPLE, LINKS = make_tables(300)
RNG = np.random.default_rng(0)
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 900, 300), "D")
AMOUNTS = RNG.lognormal(6, 2, 300).round(2)
WORDS = [f"word{number}" for number in range(60)]


def encoded(values, as_text=True, name="it", **options):
    """The graph whose only candidate feature, but for `visits`, is this column."""
    nodes = PEOPLE[["id", "visits", "team"]].assign(**{name: list(values)})
    return read(
        nodes.to_csv(index=False) if as_text else nodes,
        LINKS,
        label="team",
        **options,
    )


def kind_of(graph, name="it"):
    found = graph.encoding["columns"] + graph.encoding["left_out"]
    return next(c.get("kind") or c["reason"] for c in found if c["name"] == name)


KINDS = {
    "numeric": [AMOUNTS, RNG.integers(0, 90, 300)],
    "boolean": [RNG.random(300) < 0.5, RNG.choice(["yes", "No"], 300), RNG.integers(0, 2, 300)],
    "categorical": [RNG.choice(["Portland, OR", "New York, NY", "Austin, TX"], 300)],
    "date": [DAYS, DAYS.strftime("%d %b %Y")],
    "text": [
        [" ".join(RNG.choice(WORDS, 6)) for _ in range(300)],
        ["".join(RNG.choice(list("東京大学北海道音楽新聞社会"), 6)) for _ in range(300)],
    ],
    "vector": [RNG.normal(size=(300, 5)).round(3).tolist()],
    "tokens": [
        [RNG.choice(WORDS, RNG.integers(1, 4)).tolist() for _ in range(300)],
        ["|".join(RNG.choice(WORDS, RNG.integers(1, 4))) for _ in range(300)],
    ],
    "an identifier": [
        [f"user{number}@example.org" for number in range(300)],
        RNG.permutation(300) + 1000,
        RNG.integers(10**14, 10**15, 300),
    ],
    "constant": [["same"] * 300],
}


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("kind", "values"),
    [(kind, values) for kind in KINDS for values in KINDS[kind]],
    ids=lambda v: v if isinstance(v, str) else "",
)
def test_kinds_are_guessed_alike_in_frames_and_files(kind, values, as_text):
    graph = encoded(values, as_text)
    assert kind_of(graph) == kind
    assert np.isfinite(dense(graph.x)).all()
    assert dense(graph.x) == pytest.approx(dense(encoded(values, not as_text).x), abs=1e-5)


def test_the_user_overrides_guesses():
    codes = RNG.integers(1, 6, 300)
    assert encoded(codes, columns={"it": "categorical"}).x.shape[1] == 6
    for exclude in ("it", ["it"], "it,visits"):
        assert kind_of(encoded(codes, exclude=exclude)) == "excluded"
    with pytest.raises(InputError, match=r"no column 'itt'"):
        encoded(codes, exclude="itt")


def test_the_label_the_split_and_other_ids_are_never_features():
    nodes = PEOPLE.assign(
        team_code=PEOPLE["team"].map({"red": 1, "green": 2, "blue": 3}),
        fold=RNG.choice(["train", "val", "test"], 300),
        train_mask=RNG.random(300) < 0.5,
        account_id=RNG.choice(10**6, 300, replace=False),
    )
    for options in ({}, {"split_column": "fold"}):
        graph = read(nodes, LINKS, label="team", **options)
        assert [c["name"] for c in graph.encoding["columns"]] == ["score", "site", "visits"]


def test_units_tails_and_gaps():
    values = AMOUNTS**4
    values[:3] = 1e300, np.inf, np.nan
    x = dense(encoded(values, as_text=False).x)
    assert np.abs(x).max() < 4 and 0.8 < x[:, 0].std() < 1.2
    assert x[:4, 1].tolist() == [0, 0, 1, 0]
    assert dense(encoded(AMOUNTS * 1e9).x) == pytest.approx(dense(encoded(AMOUNTS).x), abs=1e-4)


@pytest.mark.parametrize(
    "typed",
    [
        lambda v: f"{v:,.2f}",
        lambda v: f"${v:,.2f}",
        lambda v: f"{v:,.2f} €".replace(",", " ").replace(".", ","),
        lambda v: f"{v:,.2f}".translate(str.maketrans(",.", ".,")),
        lambda v: f"{v:.10E}",
    ],
)
def test_numbers_as_people_type_them(typed):
    assert dense(encoded(map(typed, AMOUNTS)).x) == pytest.approx(dense(encoded(AMOUNTS).x))


def test_words_for_gaps_are_gaps_and_other_words_are_mistakes():
    gaps = dense(encoded(["NA", "n/a", "?", *AMOUNTS[3:]]).x)
    assert np.array_equal(gaps, dense(encoded([None] * 3 + list(AMOUNTS[3:])).x))
    with pytest.raises(InputError, match=r"column 'it'.*row 2: '12o'"):
        encoded([1.5, "12o", *AMOUNTS[2:]])


@pytest.mark.parametrize(
    "layout", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%B %d, %Y", "%Y/%m/%d %H:%M"]
)
def test_dates_as_people_type_them(layout):
    assert dense(encoded(DAYS.strftime(layout)).x) == pytest.approx(dense(encoded(DAYS).x))


@pytest.mark.parametrize(
    ("cells", "flag"),
    [(["01/02/2024", "02/01/2024"], "day_first"), (["1,500", "900"], "decimal_comma")],
)
def test_ambiguous_cells_need_a_flag(cells, flag):
    with pytest.raises(InputError, match=f"'it'.*--data.{flag}"):
        encoded(cells * 150)
    one, other = (dense(encoded(cells * 150, **{flag: value}).x)[0, 0] for value in (True, False))
    assert one == pytest.approx(-other) != 0


def test_text_is_tf_idf_and_stays_sparse():
    texts = [f"Café NEWS news item{number // 2}" for number in range(300)]
    graph = encoded(texts, exclude="visits", columns={"it": "text"})
    assert sp.issparse(graph.x)
    terms = graph.encoding["columns"][0]["terms"]
    row = dict(zip(terms, graph.x[[0]].toarray()[0], strict=True))
    weights = np.array([1, 1 + np.log(2), 1 + np.log(150)])
    found = [row["café"], row["news"], row["item0"]]
    assert found == pytest.approx(weights / np.linalg.norm(weights))


def test_degree_features_depend_on_no_name():
    first = read(PEOPLE[["id", "team"]], LINKS, label="team", structure="degrees")
    renamed = PEOPLE[["id", "team"]][::-1].assign(id=lambda frame: frame["id"] + "x")
    second = read(renamed, LINKS + "x", label="team", structure="degrees")
    assert first.x.shape[1] == 5
    assert dense(first.x) == pytest.approx(dense(second.x)[::-1], abs=1e-5)
