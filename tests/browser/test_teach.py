import base64
import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.browser.driving import ids_shown, press, saved_csv, tiles, visit
from tests.browser.scenes import scene


def mark(page, image_id, answer):
    tile = tiles(page).filter(has=page.get_by_role("button", name=image_id))
    tile.get_by_role("button", name=answer, exact=True).click()


def write_rules(page, text):
    page.get_by_label("Rules as text").fill(text)
    press(page, "Apply")


def test_marks_teach_a_concept_that_can_be_saved_and_filtered_by(page, stack, gallery):
    visit(page, stack, gallery, where='["number","is at most",3]')
    press(page, "Teach from these")
    page.get_by_role("link", name="Browse").click()
    for number in range(3):
        mark(page, f"green/0{number}.png", "Yes")
    mark(page, "red/00.png", "No")
    tiles(page).first.locator(".face").focus()
    for key in ["n", "n", "y", "ArrowLeft", "u"]:
        page.keyboard.press(key)
    expect(page.locator(":not(.learning) > .teaching .tree")).to_contain_text("3 yes · 3 no")

    suggested = ids_shown(page, "Worth marking next")
    assert suggested
    assert not {"green/00.png", "red/00.png", "blue/00.png"} & set(suggested)
    page.get_by_role("link", name="Matches").click()
    matches = [row["id"] for row in saved_csv(page)]
    assert len(matches) > 40
    assert all(each.startswith("green/") for each in matches)

    page.reload()
    press(page, "Save")
    page.get_by_label("Name").fill("greenery")
    press(page, "Save")
    expect(page.get_by_label("Concept", exact=True)).to_have_value("greenery")
    assert gallery.concept("greenery").yes_count == 3

    visit(page, stack, gallery)
    press(page, "Filter")
    page.get_by_label("Concept").select_option("greenery")
    press(page, "Apply")
    expect(page.get_by_role("heading", name=f"{len(matches)} pictures")).to_be_visible()


def test_a_marked_suggestion_gives_way_and_the_others_stay(page, stack, gallery):
    visit(page, stack, gallery, view="teach")
    mark(page, "blue/00.png", "Yes")
    faces = tiles(page, "Worth marking next").locator(".face")
    expect(faces).to_have_count(12)
    before = ids_shown(page, "Worth marking next")

    faces.nth(4).press("y" if before[4].startswith("blue/") else "n")
    expect(faces.nth(4)).not_to_have_attribute("aria-label", before[4])
    expect(faces.nth(5)).to_be_focused()
    after = ids_shown(page, "Worth marking next")
    assert after[4] not in before
    assert after[:4] + after[5:] == before[:4] + before[5:]


def test_a_selected_picture_lights_up_its_path_and_pixels(page, stack, photos):
    photos.add("half.png", scene(0, "red", "blue"))
    photos.add("none.png", scene(0, "green"))
    visit(page, stack, photos, view="teach")
    press(page, "Write rules")
    write_rules(page, "at least 30% red")
    expect(page.get_by_role("link", name="Matches (1)")).to_be_visible()
    expect(page.locator(".tree .swatch")).to_have_css("background-color", "rgb(220, 30, 30)")

    tiles(page).get_by_role("button", name="half.png").click()
    expect(page.locator(".tree .lit")).to_have_count(2)
    expect(page.locator(".tree .lit .lit")).to_contain_text("Match")
    png = base64.b64decode(page.locator(".mask").get_attribute("src").partition(",")[2])
    counted = np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"))[..., 3] > 0
    assert counted[:, :15].mean() > 0.6
    assert not counted[:, 17:].any()


def test_rules_are_edited_in_place_and_mistakes_are_pointed_out(page, stack, photos):
    for colour in ("red", "blue"):
        photos.add(f"{colour}.png", scene(0, colour))
    visit(page, stack, photos, view="teach")
    press(page, "Write rules")
    write_rules(page, "at least 30% #cd2823")
    press(page, "Save")
    page.get_by_label("Name").fill("hue")
    press(page, "Save")
    expect(page.get_by_label("Concept", exact=True)).to_have_value("hue")

    press(page, "Edit")
    rules = page.get_by_label("Rules as text").input_value()
    write_rules(page, "at least <b>lots</b>")
    expect(page.get_by_role("alert")).to_contain_text("Line 1")
    write_rules(page, rules.replace("#cd2823", "#233cd2"))
    expect(tiles(page).locator(".face")).to_have_attribute("aria-label", "blue.png")
    assert "#cd2823" in photos.concept("hue").rules
    press(page, "Save")
    expect(page.get_by_role("button", name="Discard")).to_have_count(0)
    assert "#233cd2" in photos.concept("hue").rules

    press(page, "Delete")
    press(page, "Delete")
    expect(page.get_by_label("Concept", exact=True)).to_have_value("")
    assert not list(photos.concepts())
