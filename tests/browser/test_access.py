"""The page works on a phone, in the dark and by keyboard alone."""

import pytest
from playwright.sync_api import expect

from tests.browser.driving import PHONE, address_of, ids_shown, press, tiles, visit


def tab_to(page, target):
    for _ in range(30):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail("Tab never gets there")


def test_a_search_and_its_reasons_by_keyboard_alone(page, stack, gallery):
    visit(page, stack, gallery)
    tab_to(page, page.get_by_role("link", name="blue/00.png"))
    columns = page.locator(".grid .tile[style*='top: 0px']").count()
    below = ids_shown(page)[columns + 1]
    for key in ("ArrowRight", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    why = tiles(page).first.get_by_role("button", name="Why this result")
    expect(why).to_be_attached()
    assert address_of(page)["like"] == [below]

    page.keyboard.press("Tab")
    expect(why).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(why).to_be_focused()


def test_every_view_fits_a_phone(page, stack, gallery):
    page.set_viewport_size(PHONE)
    visit(page, stack, gallery, like="red/00.png")
    views = {"Teach": ".answers", "Map": ".units", "Duplicates": "h1, h2", "Search": ".grid"}
    for view, content in {"": ".verdict", **views}.items():
        if view:
            page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator(content).first).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_teaching_fits_a_phone_and_keeps_its_place(page, stack, gallery):
    page.set_viewport_size(PHONE)
    visit(page, stack, gallery, view="teach", like="red/00.png")
    press(page, "Yes")
    expect(tiles(page, "Worth marking next").first).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    page.get_by_role("link", name="Marked", exact=True).click()
    expect(tiles(page)).to_have_count(1)
    expect(tiles(page)).to_be_in_viewport()


def test_colours_follow_the_system(page, stack, gallery):
    visit(page, stack, gallery)
    red = "+getComputedStyle(document.documentElement).backgroundColor.match(/\\d+/)"
    assert page.evaluate(red) > 200
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(red) < 50
