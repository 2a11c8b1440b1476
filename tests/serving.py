"""Real servers on loopback, and a real browser to use them with."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from support import BROWSER_FLAGS

COMMAND = Path(sys.executable).with_name("stancekit")


@contextmanager
def started(*words, **environment):
    """A process, with the address that it announces."""
    paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    process = subprocess.Popen(
        list(map(str, words)),
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    with process:
        try:
            said = ""
            while not (address := re.search(r"http://\S*\w", said)):
                said += (line := process.stdout.readline())
                assert line, said
            yield process, address[0]
        finally:
            process.kill()


def request(address, path, body=None, **headers):
    """The status and the reply. A body that is not bytes goes as JSON."""
    connection = HTTPConnection(urlsplit(address).netloc, timeout=60)
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    given = {name.replace("_", "-"): value for name, value in headers.items()}
    try:
        connection.request(
            "GET" if body is None else "POST",
            path,
            data,
            {"Content-Type": "application/json"} | given,
        )
        reply = connection.getresponse()
        is_json = "json" in reply.headers.get("content-type", "")
        return reply.status, json.load(reply) if is_json else reply.read().decode()
    finally:
        connection.close()


@contextmanager
def chromium(downloads=None):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (*BROWSER_FLAGS, "--window-size=1000,900"):
        options.add_argument(flag)
    if downloads:
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def wait_until(driver, is_so):
    from selenium.webdriver.support.wait import WebDriverWait

    return WebDriverWait(driver, 30, 0.02).until(lambda _: is_so())
