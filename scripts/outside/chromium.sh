# shellcheck shell=bash
# The browser that the pages are tested in, and its driver.

need chromium chromium
need chromedriver chromium-driver
