# From the project's top folder:  docker build -f deploy/docker/Dockerfile -t mirrorbot .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY mirrorbot mirrorbot
COPY templates templates
# --build-arg EXTRAS=[cluster] adds what several machines need.
# Add the tools that your `verify` and `run` commands need.
ARG EXTRAS=""
RUN python -m venv /opt/mirrorbot \
 && /opt/mirrorbot/bin/pip install --no-cache-dir -c constraints.txt ".${EXTRAS}"

FROM python:3.11-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap git git-lfs openssh-client tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /var/lib/mirrorbot --no-create-home mirrorbot \
 && install -d -o mirrorbot -g mirrorbot -m 700 /var/lib/mirrorbot /srv/mirrorbot
COPY --from=build /opt/mirrorbot /opt/mirrorbot
ENV PATH=/opt/mirrorbot/bin:$PATH MIRRORBOT_HOME=/var/lib/mirrorbot
# Mount the folder that holds mirrorbot.yml here.
WORKDIR /etc/mirrorbot
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
VOLUME /var/lib/mirrorbot
EXPOSE 8080
# tini reaps the helpers that git leaves behind.
ENTRYPOINT ["tini", "--", "mirrorbot"]
CMD ["serve"]
