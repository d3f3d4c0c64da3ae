# Debian's Chromium, which the browser tests drive through Playwright.
command -v chromium >/dev/null || apt-get install -y -qq --no-install-recommends chromium
