# The study server alone. It needs CONCEPTMATCH_URL and a volume; see docs/deployment.md.

FROM python:3.15-bookworm AS build
WORKDIR /opt/conceptmatch
COPY . .
RUN make server

FROM python:3.15-slim-bookworm
RUN useradd --create-home --uid 1000 conceptmatch && install -d -o conceptmatch /data
COPY --from=build /opt/conceptmatch/.venv-server /opt/conceptmatch/.venv-server
COPY deploy/start-container.sh /usr/local/bin/
# A folder inside the volume, since a platform may keep the volume's own for itself.
ENV CONCEPTMATCH_DATA=/data/conceptmatch-data PATH=/opt/conceptmatch/.venv-server/bin:$PATH
USER conceptmatch
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["sh", "/usr/local/bin/start-container.sh"]
