"""The page, as Chromium lays it out: wide and narrow, light and dark."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from conftest import iron
from streams import HOSTILE, every_kind, save, tuning

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LONG_NAME = "a_rival_with_a_rather_long_name"
SCREENS = [(1280, 720, "light"), (1280, 720, "dark"), (360, 720, "light"), (360, 720, "dark")]

# A frame has a viewport and a preferred colour scheme of its own, so one start serves every screen.
PROBE = """<!doctype html><meta charset="utf-8">FRAMES<pre id="seen"></pre><script>
function measure(frame) {
  const page = frame.contentDocument, view = frame.contentWindow;
  page.querySelectorAll("details").forEach(details => details.open = true);
  const all = selector => [...page.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  const spills = (inner, outer) => inner.left < outer.left - 2 || inner.right > outer.right + 2;
  const drawn = all("svg").filter(svg => box(svg).height > 40);
  return {
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    answers_end: Math.max(...all("#speed, #correctness").map(element => box(element).bottom)),
    headline: page.querySelector("h1").textContent,
    paper: view.getComputedStyle(page.body).backgroundColor,
    ink: view.getComputedStyle(page.body).color,
    kinds: new Set(drawn.map(svg => svg.dataset.kind)).size,
    cut_off: all("svg text").filter(text => spills(box(text), box(text.ownerSVGElement))).map(
      text => text.textContent),
    active: all("script, img, link, iframe, object").length,
    fetched: view.performance.getEntriesByType("resource").length,
  };
}
const screens = [...document.querySelectorAll("iframe")];
onload = () => seen.textContent = JSON.stringify(screens.map(measure));
</script>"""


def brightness(colour):
    return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
@pytest.mark.parametrize(
    ("records", "headline", "kinds"),
    [
        (every_kind(HOSTILE, LONG_NAME), f"{LONG_NAME} is 2.00", 9),
        (tuning(HOSTILE, LONG_NAME), "Tuning made", 3),
    ],
    ids=["bench", "tune"],
)
def test_the_page_fits_each_screen_and_answers_on_the_first(tmp_path, records, headline, kinds):
    save(tmp_path / "run.jsonl", records)
    page = html.escape(iron(tmp_path, "report", "run.jsonl", "-").stdout)
    frames = "".join(
        f'<iframe width={width} height={height} style="color-scheme: {scheme}" '
        f'srcdoc="{page}"></iframe>'
        for width, height, scheme in SCREENS
    )
    probe = tmp_path / "probe.html"
    probe.write_text(PROBE.replace("FRAMES", frames))
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={tmp_path / 'profile'}",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),  # It will not start as root otherwise.
    ]
    command = [CHROMIUM, *flags, "--dump-dom", probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    screens = json.loads(html.unescape(re.search(r'<pre id="seen">(.*?)</pre>', dom)[1]))

    for (_, height, scheme), seen in zip(SCREENS, screens, strict=True):
        assert seen["headline"].startswith(headline)
        assert seen["answers_end"] < height
        assert (seen["overflow"], seen["cut_off"]) == (0, [])
        assert (seen["kinds"], seen["active"], seen["fetched"]) == (kinds, 0, 0)
        contrast = brightness(seen["paper"]) - brightness(seen["ink"])
        assert contrast > 150 if scheme == "light" else contrast < -150
