# SPDX-License-Identifier: LGPL-2.1-or-later
"""The page, in headless Chromium."""

import shutil

from harness import SiteCase, wait_for
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from tpu_test import main

NAME = "<img src=x id=made>/é"
FLAGS = (
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1100,1300",
)


class Browser(SiteCase):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        for flag in FLAGS:
            options.add_argument(flag)
        cls.browser = webdriver.Chrome(
            service=Service(shutil.which("chromedriver")), options=options
        )
        cls.addClassCleanup(cls.browser.quit)

    def open(self, login=""):
        self.start()
        self.addCleanup(self.browser.get, "about:blank")
        self.browser.get(f"http://{login}127.0.0.1:{self.port}/")
        wait_for(lambda: self.evaluate("document.querySelector('.view img')?.naturalWidth"))
        wait_for(lambda: self.find(".edit").is_enabled())

    def evaluate(self, expression):
        return self.browser.execute_script("return " + expression)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def read(self, selector):
        return self.evaluate(f"document.querySelector('{selector}')?.textContent ?? ''")

    def drag(self, start, end):
        """The points are in shares of the picture."""
        view = self.find(".view")
        actions = webdriver.ActionChains(self.browser, duration=0)
        for (x, y), act in ((start, actions.click_and_hold), (end, actions.release)):
            offset = (x - 0.5) * view.size["width"], (y - 0.5) * view.size["height"]
            actions.move_to_element_with_offset(view, *map(round, offset))
            act()
        actions.perform()

    def wait_for_areas(self, kind, name, points):
        def is_there():
            areas = self.camera(NAME)[kind]
            flat = [share for area in areas for point in area[1] for share in point]
            return [area[0] for area in areas] == [name] and (
                len(flat) == len(points)
                and all(abs(a - b) < 0.02 for a, b in zip(flat, points, strict=True))
            )

        wait_for(is_there)

    def test_a_drawn_line_counts_and_its_clip_plays(self):
        (self.folder / "labels.txt").write_text("<b id=made>\n")
        self.write({NAME: {"events": "cross"}})
        self.open()
        self.find(".edit").click()
        self.find("[data-add=lines]").click()
        self.drag((0.5, 0.9), (0.5, 0.1))
        self.wait_for_areas("lines", "line1", [0.5, 0.9, 0.5, 0.1])
        wait_for(lambda: self.read(".counts td:nth-of-type(2)") not in ("", "0 in"))

        wait_for(lambda: "<b id=made> crossed line1 in" in self.read("#events"))
        event = self.get("/api/events")[-1]
        wait_for(lambda: self.fetch(f"/api/events/{event['id']}/clip"))
        wait_for(
            lambda: self.evaluate(
                "document.querySelector('#plot rect:not([height=\\'0\\'])') != null"
            )
        )
        self.find("#events li:last-child button").click()
        wait_for(lambda: self.evaluate("document.querySelector('video').currentTime > 0.2"))
        self.assertEqual(self.evaluate("document.querySelector('video').videoWidth"), 320)
        self.find("#player button").click()
        wait_for(lambda: self.evaluate("document.querySelector('#events img').naturalWidth"))

        Select(self.find("#camera-filter")).select_by_index(1)
        Select(self.find("#label-filter")).select_by_index(1)
        wait_for(lambda: NAME in self.read("#events"))
        self.assertEqual(self.read(".camera h2"), NAME)
        self.assertEqual(self.browser.find_elements(By.ID, "made"), [])
        log = self.browser.get_log("browser")
        self.assertEqual(
            [entry for entry in log if entry["source"] in ("javascript", "security")], []
        )

    def test_areas_are_dragged_named_and_removed_on_a_phone(self):
        size = {"width": 360, "height": 740, "deviceScaleFactor": 2, "mobile": True}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.addCleanup(self.browser.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
        self.password = "sesame"
        self.write({NAME: {"zones": "yard: 32,48,96,96"}}, password=self.password)
        self.open("me:sesame@")
        self.find(".edit").click()

        self.drag((0.25, 0.5), (0.45, 0.5))
        self.wait_for_areas("zones", "yard", [0.3, 0.25, 0.6, 0.25, 0.6, 0.75, 0.3, 0.75])
        self.drag((0.6, 0.75), (0.9, 0.9))
        self.find(".name").send_keys("\b" * 4, "lawn\n")
        self.wait_for_areas("zones", "lawn", [0.3, 0.25, 0.6, 0.25, 0.9, 0.9, 0.3, 0.75])
        self.find(".name").send_keys("s")
        self.drag((0.05, 0.9), (0.05, 0.9))
        self.wait_for_areas("zones", "lawns", [0.3, 0.25, 0.6, 0.25, 0.9, 0.9, 0.3, 0.75])
        self.drag((0.45, 0.5), (0.45, 0.5))
        self.find(".remove").click()
        wait_for(lambda: self.camera(NAME)["zones"] == [])

        self.find("[data-add=ignore-areas]").click()
        self.drag((0.1, 0.1), (0.3, 0.4))
        self.wait_for_areas("ignore-areas", "ignored1", [0.1, 0.1, 0.3, 0.1, 0.3, 0.4, 0.1, 0.4])
        self.assertLessEqual(self.evaluate("document.documentElement.scrollWidth"), 360)


main()
