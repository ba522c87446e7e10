import json
import os
import re
import shutil
import subprocess
from html import escape, unescape

import pytest
from report.made_up import Contest, make_run
from report.made_up import Contestant as C

from xbench.report import write_reports

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)

# A frame, since headless Chromium's window can't be as narrow as a phone.
PHONE = """<iframe style="width:360px;height:640px;border:0" srcdoc="{report}"></iframe><pre id="seen"></pre>
<script>onload = () => {{
  const page = frames[0].document;
  seen.textContent = JSON.stringify({{
    width: page.documentElement.scrollWidth,
    answerEnds: page.querySelector("li").getBoundingClientRect().bottom,
    charts: [...page.images].map(image => image.naturalWidth),
    outside: [...page.querySelectorAll("[src], [href]")].map(tag => tag.getAttribute("src") ?? tag.getAttribute("href"))
      .filter(to => !to.startsWith("data:") && !page.getElementById(to.slice(1))),
    scripts: page.scripts.length,
  }});
}}</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")
def test_the_page_works_alone_on_a_phone(tmp_path):
    entries = [C(f"tensorflow/interleave_map_and_batch:{n}", 1000 * n) for n in (1, 2, 4)]
    entries += [C("torch/x"), C("mine/y", status="failed", reason="<script>alert(1)</script>" + "x" * 300)]
    write_reports(make_run([Contest(f"csv columns={n}", entries, {"columns": n}) for n in (4, 64)], tmp_path))
    charts = len(list((tmp_path / "charts").iterdir()))
    shutil.rmtree(tmp_path / "charts")
    phone = tmp_path / "phone.html"
    phone.write_text('<meta charset="utf-8">' + PHONE.format(report=escape((tmp_path / "report.html").read_text())))

    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    # Chromium won't start as root with its sandbox.
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [CHROMIUM, *flags, "--dump-dom", phone.as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout

    seen = json.loads(unescape(re.search(r'<pre id="seen">(.*?)</pre>', page)[1]))
    assert seen["width"] <= 360
    assert seen["answerEnds"] < 640
    assert len(seen["charts"]) == charts and all(seen["charts"])
    assert (seen["outside"], seen["scripts"]) == ([], 0)
