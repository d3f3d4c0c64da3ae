# The validators of the files in deploy/. kubernetes-validate comes with the dev extra.
command -v systemd-analyze >/dev/null || apt-get install -y -qq --no-install-recommends systemd
[ -x "$TOOLS/validators/bin/actionlint" ] ||
  micromamba create -q -y -p "$TOOLS/validators" -c conda-forge actionlint docker-compose shellcheck
export PATH="$PATH:$TOOLS/validators/bin"
