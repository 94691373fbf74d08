"""The page, in a real browser."""

import re
import signal
import subprocess
from contextlib import contextmanager

import pytest
import yaml
from playwright.sync_api import expect
from support.console import PLAIN, ZSOC, free_port, tab

MARKUP = "<img src=x onerror=alert(1)></script>"


@contextmanager
def zsoc_console(path, port):
    """Yield the address that it prints."""
    command = [*ZSOC, "console", path, "--port", str(port), *PLAIN]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http\S+", process.stdout.readline())[0]
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 128 + signal.SIGINT


def search(page, label):
    page.get_by_label("What to find").fill(label)
    page.keyboard.press("Enter")


def answers(page, title):
    expect(page.get_by_role("heading", name=title)).to_be_visible()
    return page.locator("#found .card.sure")


def ids(cards):
    return [it.get_attribute("data-id") for it in cards.all()]


def draw_a_room_around(page, card, name):
    """A card's place puts its object in the middle of the map."""
    card.get_by_title("Show it on the map").click()
    page.get_by_role("button", name="Draw a room").click()
    canvas = page.locator("canvas")
    middle = [canvas.bounding_box()[it] / 2 for it in ("width", "height")]
    for right, down in ((-30, -30), (30, -30), (30, 30), (-30, 30)):
        canvas.click(position={"x": middle[0] + right, "y": middle[1] + down})
    page.get_by_label("The room's name").fill(name)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name=f"Edit {name}")).to_be_visible()


def test_a_correction_and_a_room_outlast_a_restart(page, path):
    port = free_port()
    with zsoc_console(path, port) as address:
        page.goto(address)
        search(page, "mug")
        cards = answers(page, "2 answers for “mug”")
        assert "token" not in page.url
        expect(cards.first.locator("img")).to_have_attribute("src", re.compile("^data:image/jpeg"))
        wrong, right = ids(cards)
        cards.last.get_by_role("button", name="Right").click()
        expect(page.locator(".said")).to_contain_text("It is “mug”")
        page.get_by_role("article", name=f"#{wrong}").get_by_role("button", name="Wrong").click()
        assert ids(answers(page, "1 answer for “mug”")) == [right]
        draw_a_room_around(page, cards.first, "kitchen")
    expect(page.locator("#problems")).to_contain_text("The server does not answer")

    with zsoc_console(path, port):
        page.reload()
        assert ids(answers(page, "1 answer for “mug”")) == [right]
        expect(cards).to_contain_text("kitchen")
        search(page, "")
        answers(page, "2 things")
        page.get_by_role("combobox", name="Room").select_option("kitchen")
        assert ids(answers(page, "1 thing in kitchen")) == [right]
        page.get_by_role("combobox", name="Room").select_option("")
        search(page, "mug in the kitchen")
        assert ids(answers(page, "1 answer for “mug in the kitchen”")) == [right]
        search(page, "mug in the garage")
        expect(page.locator("#found .error")).to_contain_text("kitchen")
    assert [*yaml.safe_load(path.with_name("memory.rooms.yaml").read_text())["rooms"]] == [
        "kitchen"
    ]


def test_without_the_token_it_is_refused_until_that_is_typed(page, console):
    assert page.goto(console.url).status == 401
    page.get_by_label("Token").fill("a guess")
    page.keyboard.press("Enter")
    expect(page.locator("#token-fault")).to_have_text("That is not the token.")
    expect(page.locator("main")).to_be_hidden()
    assert "memory.db" not in page.content()
    page.get_by_label("Token").fill(f" {console.token} ")
    page.keyboard.press("Enter")
    answers(page, "2 things")


def test_the_keyboard_alone_corrects_undoes_and_draws(page, console):
    page.goto(console.address)
    answers(page, "2 things")
    page.keyboard.type("mug\n")
    first, _ = ids(answers(page, "2 answers"))
    page.keyboard.press("ArrowDown")
    page.keyboard.press("r")
    page.keyboard.type("Bob's mug\n")
    card = page.get_by_role("article", name=f"Bob's mug #{first}")
    expect(card).to_be_focused()
    page.keyboard.press("u")
    expect(page.get_by_role("article", name=f"mug #{first}", exact=True)).to_be_focused()
    page.get_by_role("button", name="Draw a room").press("Enter")
    for key in ("Space", "ArrowRight", "ArrowDown", "Space", "Enter"):
        page.keyboard.press(key)
    page.keyboard.type("hall\n")
    expect(page.get_by_role("button", name="Edit hall")).to_be_visible()
    assert len(console("overview")["rooms"]["hall"]) == 4


def test_a_double_click_marks_one_card_and_a_deleted_room_comes_back(page, console):
    console("save_room", name="hall", corners=[(0, 0), (1, 0), (1, 1)])
    page.goto(f"{console.address}#label=mug")
    answers(page, "2 answers").first.get_by_role("button", name="Wrong").dblclick(delay=200)
    page.get_by_role("button", name="Edit hall").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#toast")).to_contain_text("Deleted 'hall'")
    page.locator("#toast").get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Edit hall")).to_be_visible()
    assert sum(len(it["said"]) for it in console("inventory")["objects"]) == 1


def test_on_a_phone_changes_are_pairs_and_a_marker_leads_to_its_card(browser, console):
    phone = {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True}
    with tab(browser, **phone) as page:
        page.goto(console.address)
        page.get_by_role("link", name="Changes").tap()
        card = page.locator("#changed .pairs .card")
        expect(card).to_contain_text(re.compile("apple.*Gone.*(today|yesterday)"))
        expect(card.locator("img[src]")).to_have_count(2)
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        card.get_by_title("Show it on the map").tap()
        page.locator("canvas").tap()
        expect(card).to_be_focused()


def test_names_stay_text(page, console):
    key = console("inventory")["objects"][0]["id"]
    console("correct", id=key, kind="is", value=MARKUP)
    console("save_room", name=MARKUP, corners=[(0, -3), (5, -3), (5, 3), (0, 3)])
    page.goto(console.address)
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    assert page.locator("img[src=x]").count() == 0


@pytest.mark.parametrize(
    ("command", "text", "picture_count"),
    [
        (("recall", "--target", "mug", "--target", f'"{MARKUP}"'), f'Not seen: “"{MARKUP}', 2),
        (("inventory",), "2 things", 2),
        (("changes", "--since", "1d"), "1 change", 2),
    ],
)
def test_an_export_is_one_private_file(page, path, command, text, picture_count):
    out, asked = path.with_name("export.html"), []
    subprocess.run([*ZSOC, command[0], path, *command[1:], *PLAIN, "--out", out], check=True)
    page.on("request", lambda it: asked.append(it.url.partition(":")[0]))
    page.goto(out.as_uri())
    expect(page.locator("main")).to_contain_text(text)
    expect(page.locator(".card img[src]:visible")).to_have_count(picture_count)
    assert page.get_by_role("button", name="Wrong").count() == 0
    assert (set(asked) - {"data"}, out.stat().st_mode & 0o777) == ({"file"}, 0o600)
