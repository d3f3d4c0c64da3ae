command -v gpg >/dev/null && command -v gpg-agent >/dev/null && command -v ssh-keygen >/dev/null ||
  apt-get install -y -qq --no-install-recommends gnupg openssh-client
