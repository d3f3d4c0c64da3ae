command -v git-lfs >/dev/null || apt-get install -y -qq git-lfs
