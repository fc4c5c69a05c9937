import json
from pathlib import Path

import pytest
from conftest import run
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.by import By
from test_profile_reading import FIXTURES, complete_event


def view(browser, *files):
    run("profile", "view", *files, "-o", "page.html")
    browser.get(Path("page.html").resolve().as_uri())


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def press(browser, text):
    next(button for button in find(browser, "button") if button.text == text).click()


def first_name(browser):
    return find(browser, "tbody td:last-child")[0].text


def test_the_table_sorts_and_filters(browser):
    view(browser, FIXTURES / "train_before.prof", FIXTURES / "train_after.prof")
    assert first_name(browser) == "{built-in method time.sleep}"
    press(browser, "Total")
    assert first_name(browser) == "{built-in method builtins.exec}"
    find(browser, "input")[0].send_keys("FLATT")
    assert len(find(browser, "tbody tr")) == 1
    find(browser, "option")[1].click()
    assert first_name(browser) == "/srv/app/train.py:8(dot)"
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_the_flame_graph_zooms_and_marks_its_estimates(browser):
    def frame(name):
        return next(box for box in find(browser, ".frame") if name in box.get_attribute("title"))

    view(browser, FIXTURES / "train_before.prof")
    assert frame("(forward)").size["width"] == pytest.approx(
        0.225 * frame("all").size["width"], rel=0.1
    )
    assert "estimated" not in frame("(train)").get_attribute("class")
    assert "estimated" in frame("(flatten)").get_attribute("class")
    frame("(read_batch)").click()
    assert frame("(read_batch)").size == frame("all").size


def test_the_timeline_names_what_is_under_the_pointer(browser):
    def hovered(share):
        canvas = find(browser, "canvas")[0]
        offset = (share - 0.5) * canvas.size["width"], 45 - canvas.size["height"] / 2
        ActionChains(browser).move_to_element_with_offset(canvas, *map(int, offset)).perform()
        return find(browser, "canvas + .detail")[0].text

    Path("trace.json").write_text(
        json.dumps(
            [
                complete_event("early", 0, 200),
                complete_event("middle", 200, 600),
                complete_event("late", 800, 200),
            ]
        )
    )
    view(browser, "trace.json")
    assert hovered(0.1) == "early: 200 µs, from 0.00 s"
    press(browser, "Zoom in")
    assert hovered(0.08).startswith("middle")


def test_special_characters_in_names_are_escaped(browser):
    name = "</script><img src=x onerror='document.title=1'><!--"
    Path("<b>&amp;.json").write_text(json.dumps([complete_event(name, 0, 1)]))
    view(browser, "<b>&amp;.json")
    assert first_name(browser) == name
    assert browser.title == "<b>&amp;.json"
    assert not find(browser, "img, b")
