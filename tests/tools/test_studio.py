import json
import os
import shutil
import subprocess
import sys

import cv2
import pytest
from playwright.sync_api import expect, sync_playwright

from facelatch.maintenance.pairing import pair
from facelatch.maintenance.stick_sync import sync_stick
from facelatch.store.unit import Storage
from facelatch_tools.lab import samples
from facelatch_tools.studio.app import Workspace, create_app

GOOD = {"Host": "127.0.0.1:80", "Authorization": "Bearer secret"}
NAME = "<b>Grace Hopper</b>"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://127.0.0.1:80"}, 200),
        ({"Authorization": ""}, 403),
        ({"Authorization": "Bearer sécret"}, 403),
        ({"Host": "rebound.example:80"}, 403),
        ({"Origin": "http://127.0.0.1:81"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_the_launched_page_may_call(tmp_path, headers, status):
    client = create_app(Workspace(tmp_path), "secret").test_client()
    reply = client.post("/api/unlock", data={"passphrase": "long enough"}, headers=GOOD | headers)
    assert (reply.status_code, (tmp_path / "site.db").exists()) == (status, status == 200)


@pytest.fixture
def page(facelatch, tmp_path):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("it needs chromium")
    # The camera looks at a wall for a second, and then at Hopper.
    face = cv2.copyMakeBorder(samples.hopper()[:480], 0, 0, 64, 64, cv2.BORDER_REPLICATE)
    pictures = [face * 0 + 128] * 45 + [face + (face < 250) * (n % 5) for n in range(240)]
    video = b"".join(cv2.imencode(".jpg", p.astype("uint8"))[1].tobytes() for p in pictures)
    (tmp_path / "camera.mjpeg").write_bytes(video)
    flags = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags += [f"--use-file-for-fake-video-capture={tmp_path / 'camera.mjpeg'}"]
    command = [sys.executable, "-m", "facelatch", "studio", "--site", "site", "--no-browser"]
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as studio:
        try:
            url = json.loads(studio.stdout.readline())["url"]
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=chromium, args=flags)
                page, strays = browser.new_page(viewport={"width": 1100, "height": 800}), []
                page.on("pageerror", strays.append)
                page.on("request", lambda r: r.url.startswith(url[:16]) or strays.append(r.url))
                expect.set_options(timeout=60_000)
                page.goto(url)
                yield page
                assert strays == []
        finally:
            studio.terminate()


def test_an_administrator_runs_a_site_from_the_page(page, facelatch, photos, tmp_path):
    def type_in(label, text):
        page.get_by_label(label).first.fill(text)

    def press(name):
        page.get_by_role("button", name=name, exact=True).press("Enter")

    def shows(text):
        expect(page.get_by_text(text).first).to_be_visible()

    expect(page.get_by_label("Passphrase")).to_be_focused()
    page.keyboard.type("correct horse")
    page.keyboard.press("Tab")
    page.keyboard.type("correct horse\n")

    (tmp_path / "notes.txt").write_text("hello")
    page.get_by_label("Name", exact=True).fill("Eileen Collins")
    page.locator("#files").set_input_files(tmp_path / "notes.txt")
    dropped = page.evaluate_handle(
        """(bytes) => { const drag = new DataTransfer();
        drag.items.add(new File([new Uint8Array(bytes)], "collins.jpg")); return drag; }""",
        list((photos / "collins.jpg").read_bytes()),
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    press("Add")
    shows("Not used: notes.txt: it is not a picture")

    page.get_by_label("Name", exact=True).fill(NAME)
    press("Use a camera")
    shows("No face was found")
    shows("camera 3.jpg")
    press("Add")
    shows(f"Saved {NAME}.")

    page.get_by_text("Add a door").press("Enter")
    type_in("Door name", "Front")
    press("Add the door")
    shows("The pairing code is")
    code = page.locator("#add-door .message").inner_text().splitlines()[1]

    press("Edit Eileen Collins")
    type_in("Hours", "Mon-Fri 9-5")
    press("Save")
    shows("use the 24-hour clock")
    type_in("Hours", "Mon-Fri 09:00-17:00")
    press("Save")
    expect(page.get_by_role("cell", name="Mon-Fri 09:00-17:00")).to_be_visible()

    stick = tmp_path / "stick"
    type_in("USB stick", str(stick))
    press("Write the stick")
    shows("Written.")
    pair(unit := Storage(tmp_path / "door"), stick, code)
    sync_stick(unit, stick)
    assert sorted(unit.setup().policy.names.values()) == [NAME, "Eileen Collins"]
    press("Read the stick")
    shows("Front: up to date")

    type_in("Search for", "applied roster")
    press("Search")
    expect(page.locator("#log tr")).to_have_count(1)

    press("Edit Eileen Collins")
    facelatch("edit", "Eileen Collins", "--suspended", "yes", "--site", "site")
    type_in("Note", "by email")
    press("Save")
    shows("was changed elsewhere")
    press("Cancel")
    shows("SUSPENDED")

    page.once("dialog", lambda dialog: dialog.accept())
    press(f"Remove {NAME}")
    shows(f"Removed, but could still get in: {NAME}")
    assert page.locator("b").count() == 0


def test_the_page_asks_about_a_look_alike(page, data):
    def add(name, photos):
        page.get_by_label("Name", exact=True).fill(name)
        page.locator("#files").set_input_files(photos)
        page.get_by_role("button", name="Add", exact=True).click()

    expect(page.get_by_label("Passphrase")).to_be_focused()
    page.keyboard.type("correct horse")
    page.keyboard.press("Tab")
    page.keyboard.type("correct horse\n")
    first, _, *last = sorted((data / "lfw/known/Martha_Stewart").iterdir())
    add("One", first)
    expect(page.get_by_text("One has only one photo")).to_be_visible()
    questions = []
    page.once("dialog", lambda dialog: questions.append(dialog.message) or dialog.dismiss())
    add("Other", last)
    expect(page.get_by_text("Nothing was saved.")).to_be_visible()
    assert "close to that of One" in questions[0]
    page.once("dialog", lambda dialog: dialog.accept())
    add("Other", [])
    expect(page.get_by_text("Saved Other.")).to_be_visible()
