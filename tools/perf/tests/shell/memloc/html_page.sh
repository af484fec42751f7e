#!/bin/sh
# memloc: the HTML page, in a browser
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/html_page.py"
