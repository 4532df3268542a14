import io
from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from facelatch.errors import FacelatchError
from facelatch.vision.matcher import Matcher
from facelatch.vision.reference import reference_of
from facelatch.vision.thresholds import Thresholds
from office import variant

AXES = np.eye(128)


def test_templates_are_never_compared_across_embedders(pack, roster):
    with pytest.raises(FacelatchError, match="embedder"):
        Matcher(pack, replace(roster, embedder_tag="another"))


def test_a_match_has_the_best_the_next_and_the_least_likeness(pack, roster):
    matcher = Matcher(pack, replace(roster, ids=["a", "b", "c"], templates=AXES[:3]))
    first, second = matcher.match([0.6 * AXES[0] + 0.8 * AXES[1], AXES[0]])
    assert (first.nearest, first.score, first.runner_up, first.likeness) == ("b", 0.8, 0.6, 0.6)
    assert second.nearest == "a"


def test_an_empty_roster_names_nobody(pack, roster):
    matcher = Matcher(pack, replace(roster, ids=[], templates=np.empty((0, 128))))
    assert matcher.thresholds.person(matcher.match(roster.templates)[0]) == "unknown"


@pytest.fixture
def crowded(pack):
    """Two strangers who score 0.64, in the place where most of the reference's faces lie."""
    centres = np.load(io.BytesIO(pack.read(pack.contents.reference.file)))["centres"].astype(float)
    middle = centres[reference_of(pack).crowding(centres).argmax()]
    apart = np.linalg.svd(middle[np.newaxis])[2][1:3]
    return 0.8 * middle / np.linalg.norm(middle) + 0.6 * apart


def with_contents(pack, **changes):
    return variant(pack, contents=structs.replace(pack.contents, **changes))


def needed(pack, roster, templates, face, **changes):
    names = [str(number) for number in range(len(templates))]
    matcher = Matcher(pack, replace(roster, ids=names, templates=templates, **changes))
    return matcher.match([face])[0].threshold


def test_one_child_at_a_site_is_told_from_another(pack, roster, crowded):
    child, stranger = crowded
    matcher = Matcher(pack, replace(roster, templates=child[np.newaxis]))
    theirs, strangers = matcher.match([child])[0], matcher.match([stranger])[0]
    assert strangers.score == pytest.approx(0.64)
    assert matcher.thresholds.person(strangers) == "unknown"
    assert matcher.thresholds.person(theirs) == "Collins"


def test_a_face_that_few_resemble_needs_less_but_never_under_the_least(pack, roster):
    assert 0.5 <= needed(pack, roster, roster.templates, roster.templates[0]) < 0.56
    assert Thresholds(pack).between(AXES, AXES).min() == 0.5


def test_a_raised_threshold_is_a_floor_and_no_ceiling(pack, roster, crowded):
    adult, child = roster.templates, crowded[:1]
    assert needed(pack, roster, adult, adult[0], threshold=0.61) == pytest.approx(0.61)
    assert needed(pack, roster, child, child[0], threshold=0.61) > 0.7
    stricter = with_contents(pack, matching=structs.replace(pack.contents.matching, threshold=0.65))
    assert needed(stricter, roster, adult, adult[0]) == pytest.approx(0.65)


def test_a_pack_with_no_reference_has_its_one_threshold(pack, roster):
    plain = with_contents(pack, reference=None)
    assert needed(plain, roster, roster.templates, roster.templates[0]) == 0.6


def test_with_no_reference_a_crowd_of_similar_members_raises_the_threshold(pack, roster):
    own = np.random.default_rng(0).normal(size=(50, 128)) / np.sqrt(128)
    crowd = own * np.sqrt(0.55) + AXES[0] * np.sqrt(0.45)
    crowd /= np.linalg.norm(crowd, axis=1, keepdims=True)
    plain = with_contents(
        pack, reference=None, matching=structs.replace(pack.contents.matching, margin=0.01)
    )
    assert 0.63 < needed(plain, roster, crowd, crowd[0]) < 0.72


def test_a_picture_must_beat_an_enrolled_look_alike_by_the_margin(pack, roster):
    look_alikes = np.array([AXES[0], 0.57 * AXES[0] + 0.82 * AXES[1]])
    assert needed(pack, roster, look_alikes, AXES[0]) == pytest.approx(0.65)


def test_every_threshold_rises_with_the_roster(pack, crowded):
    faces = np.vstack([AXES[:1], crowded])
    one, usual, large = (Thresholds(pack, n).between(faces, faces) for n in (0, 200, 2000))
    assert (one == usual).all()
    assert large == pytest.approx(usual + 0.05)


def test_a_reference_for_another_embedder_is_refused(pack):
    with pytest.raises(FacelatchError, match="made for another embedder"):
        Thresholds(variant(pack, embedder_tag="another"))
