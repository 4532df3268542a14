"""Real faces, blinks and depth. The figures are those that the docs promise."""

import pytest

from facelatch.store.config import Config
from facelatch_tools.bench import liveness, measures
from facelatch_tools.bench.attempts import Cast
from facelatch_tools.bench.challenge import TRIALS, challenge
from facelatch_tools.bench.recognition import recognition
from facelatch_tools.simulator.heads import ScannedHeads
from facelatch_tools.simulator.scenarios import ATTACKS
from facelatch_tools.site.photos import PhotoError, read_photo


@pytest.fixture(scope="module")
def heads(data):
    return ScannedHeads(data / "head/ict-head.npz")


@pytest.fixture(scope="module")
def cast(networks, data, heads):
    return Cast(networks, data / "blink-zju", heads)


def test_the_member_gets_in_and_the_stranger_and_the_screen_do_not(data, facelatch):
    recordings = data / "recordings"
    facelatch("init", "--site", "site")
    facelatch("enroll", "Member", recordings / "member-photos", "--site", "site")

    def outcome(name):
        rows = facelatch("replay", recordings / name, "--site", "site", "--json").rows
        fields = {"granted": "person", "denied": "reason", "relay": "unlocked"}
        return [row[fields[row["event"]]] for row in rows if row["event"] in fields]

    assert outcome("member") == ["Member", True, False]
    assert set(outcome("stranger")) == {"unknown"}
    assert set(outcome("curved-screen")) == {"wrong_shape"}


def test_zju_members_get_in_and_strangers_do_not(cast):
    *_, everyone, _, attempts = liveness.members_and_strangers(cast, 1, 0, Config())
    assert everyone["got_in"].share >= 0.95
    assert everyone["under_another_name"] == 0
    assert attempts["median_blinks_needed"] == 1
    assert attempts["strangers_let_in"].count == 0


def test_attacks_made_from_zju_clips_fail(cast):
    rows = liveness.simulated(cast, list(ATTACKS), attempts=1, seed=1, config=Config())
    assert [row["unlocks"].count for row in rows] == [0] * len(ATTACKS)


def test_zju_blinks_are_found(networks, data):
    full, slow = measures.blinks(networks, data / "blink-zju")
    assert full["found"].share >= 0.97
    assert full["extra"].share <= 0.03
    assert slow["found"].share >= 0.9


def test_real_depth_passes_and_the_same_pictures_on_paper_do_not(networks, data, heads):
    folders = data / "rgbd-rap3df/v1", data / "ird-kinect"
    first, second, *surfaces = measures.real_depth(networks, folders, heads)
    assert min(first["passed"].share, second["passed"].share) >= 0.95
    assert max(row["passed"].share for row in surfaces) < 0.01


def test_the_gate_admits_a_level_face_and_refuses_a_turned_one(networks, data):
    rows = measures.pose(networks, data / "pose-pointing04")
    pans = {r["nominal_degrees"]: r["admitted"].share for r in rows if r["axis"] == "pan"}
    assert (pans[0], pans[45]) == (1, 0)


@pytest.mark.parametrize(
    ("known", "strangers"),
    [("georgia-tech", None), ("blink-zju", None), ("lfw/known", "lfw/strangers")],
)
def test_three_photos_admit_members_and_no_stranger(pack, data, known, strangers):
    row, *_ = recognition(pack, data / known, strangers and data / strangers)
    assert row["known_accepted"].share >= 0.95
    assert (row["strangers_accepted"].count, row["under_another_name"]) == (0, 0)


def test_yales_expressions_meet_the_challenge(networks, data, heads):
    smile, agape = challenge(networks, data / "yale", heads, TRIALS[:2])
    assert smile["got_in"].count + agape["got_in"].count >= 0.95 * 30


def test_a_bystander_is_not_taken_for_a_subject_in_profile(studio, data):
    photo = read_photo(data / "lfw/known/Steven_Spielberg/Steven_Spielberg_0002.jpg")
    with pytest.raises(PhotoError, match="turned or hidden"):
        studio.portraits.main_face(photo)
