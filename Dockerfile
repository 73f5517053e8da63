# loopgauge on Linux, with git, Node.js and both agents. docs/docker.md says how to run it.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built

FROM node:22-bookworm
RUN npm install --global @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 \
    && npm cache clean --force \
    && git config --system --add safe.directory '*'
COPY --from=build /built/bin/loopgauge /usr/local/bin/loopgauge
# Any user id can work here, so that `docker run --user` leaves files that are yours.
RUN install -d -m 1777 /home/loopgauge /project
ENV HOME=/home/loopgauge
WORKDIR /project
USER 1000
ENTRYPOINT ["loopgauge"]
CMD ["--help"]
