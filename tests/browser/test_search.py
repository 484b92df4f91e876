import re

import pytest
from playwright.sync_api import expect

from lookalike import LookalikeError
from tests.browser.driving import (
    address_of,
    drop,
    expect_first,
    ids_shown,
    paste,
    press,
    saved_csv,
    tiles,
    visit,
)
from tests.browser.scenes import scene


def best(collection, *image, **query):
    return [hit.id for hit in collection.search(*image, limit=5, **query).hits]


def expect_colour(page, colour):
    for place in range(3):
        face = tiles(page).nth(place).locator(".face")
        expect(face).to_have_attribute("aria-label", re.compile(f"^{colour}/"))


def test_a_click_searches_and_back_returns_to_the_same_place(page, stack, gallery):
    visit(page, stack, gallery)
    expect(page.get_by_role("heading", name="240 pictures")).to_be_visible()
    assert len(ids_shown(page)) < 100

    page.keyboard.press("End")
    last = page.get_by_role("link", name="red/79.png")
    expect(last.locator("img")).to_have_js_property("naturalWidth", 96)
    last.click()
    expect_first(page, best(gallery, id="red/79.png"))

    page.go_back()
    expect(last).to_be_in_viewport()
    page.go_forward()
    page.reload()
    expect_first(page, best(gallery, id="red/79.png"))


def test_a_file_can_be_picked_dropped_or_pasted(page, stack, gallery):
    visit(page, stack, gallery)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Search by picture").click()
    red = scene(100, "red")
    chooser.value.set_files({"name": "a.png", "mimeType": "image/png", "buffer": red})
    expect_first(page, best(gallery, red))

    drop(page, "Search", {"b.png": scene(100, "green")})
    expect_colour(page, "green")
    paste(page, {"c.png": scene(100, "blue")})
    expect(page.get_by_role("heading", name="c.png")).to_be_visible()
    expect_colour(page, "blue")

    page.go_back()
    page.reload()
    expect_colour(page, "green")
    assert gallery.count() == 240

    paste(page, {"notes.png": b"not a picture"})
    expect(page.get_by_role("alert")).to_contain_text("Choose another picture")


def test_a_box_searches_by_part_of_the_picture(page, stack, gallery):
    visit(page, stack, gallery)
    expect(tiles(page).first).to_be_visible()
    paste(page, {"both.png": scene(0, "red", "green")})
    picture = page.get_by_role("application")
    expect(picture.locator("img")).to_have_js_property("naturalWidth", 192)

    for start, end, colour in ((0.45, -0.1, "red"), (0.55, 1.1, "green")):
        x, y, width, height = picture.bounding_box().values()
        page.mouse.move(x + start * width, y + 3)
        page.mouse.down()
        page.mouse.move(x + end * width, y + height)
        page.mouse.up()
        expect_colour(page, colour)

    for key in ["ArrowLeft"] * 12 + ["Enter"]:
        picture.press(key)
    expect_colour(page, "red")
    assert address_of(page)["box"][0].startswith("0,")


def test_sliders_weigh_the_vote_and_each_hit_explains_it(page, stack, gallery):
    visit(page, stack, gallery, like="red/03.png")
    expect_first(page, best(gallery, id="red/03.png"))
    for name, weight in (("Texture", "70"), ("Colour", "0"), ("Shape", "0")):
        page.get_by_role("slider", name=name).fill(weight)
    hit, *_ = hits = gallery.search(id="red/03.png", by={"texture": 1}, limit=5).hits
    expect_first(page, [each.id for each in hits])
    assert address_of(page)["by"] == ["texture:70"]

    press(page, "Why this result")
    rows = page.get_by_role("dialog").locator("tbody tr")
    expect(rows).to_have_count(len(hit.votes))
    for vote in hit.votes:
        row = rows.filter(has_text=re.compile(f"^{vote.classifier}Texture"))
        expect(row).to_contain_text(f"{vote.share:.3f}")

    page.get_by_role("link", name="Less like this").click()
    expect(page.get_by_role("link", name=f"Remove: less like {hit.id}")).to_be_visible()
    expect(page.get_by_role("link", name=hit.id, exact=True)).to_have_count(0)


def test_filters_by_folder_and_metadata(page, stack, gallery):
    visit(page, stack, gallery)
    press(page, "Filter")
    page.get_by_label("Folder").fill("green")
    page.get_by_label("Metadata key").fill("number")
    page.get_by_label("Test").select_option("is at least")
    page.get_by_label("Value").fill("77")
    press(page, "Apply")
    expect(page.get_by_role("heading", name="3 pictures")).to_be_visible()
    assert ids_shown(page) == ["green/77.png", "green/78.png", "green/79.png"]

    page.get_by_role("link", name="Remove: In green").click()
    page.get_by_role("link", name="red/77.png").click()
    expect(tiles(page)).to_have_count(8)

    visit(page, stack, gallery, folder="nowhere")
    press(page, "Remove the filters")
    expect(page.get_by_role("heading", name="240 pictures")).to_be_visible()


def test_results_are_saved_as_csv(page, stack, gallery):
    visit(page, stack, gallery, like="blue/01.png")
    hits = gallery.search(id="blue/01.png", limit=1000).hits
    rows = saved_csv(page)
    assert [row["id"] for row in rows] == [hit.id for hit in hits]
    assert float(rows[0]["score"]) == pytest.approx(hits[0].score)


def test_words_find_pictures_in_a_text_collection(page, stack, client):
    try:
        worded = client.create_collection("worded", profile="text")
    except LookalikeError as error:
        if error.reason != "MODEL_UNAVAILABLE":
            raise
        pytest.skip(error.message)
    for colour in ("blue", "red"):
        worded.add(f"{colour}.png", scene(0, colour))

    visit(page, stack, worded)
    page.get_by_role("searchbox").fill("the colour red")
    page.keyboard.press("Enter")
    expect_first(page, ["red.png", "blue.png"])
    assert address_of(page)["text"] == ["the colour red"]
