# From the repository's root: docker build -f deploy/Dockerfile -t gpudibs .
FROM python:3.11-slim AS build
# For PostgreSQL, add: --build-arg EXTRAS='[postgres]'
ARG EXTRAS=
WORKDIR /source
COPY . .
RUN python -m venv /opt/gpudibs && /opt/gpudibs/bin/pip install --no-cache-dir --constraint constraints.txt ".$EXTRAS"

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --shell /usr/sbin/nologin gpudibs-bot \
    && install -d -m 700 -o gpudibs-bot -g gpudibs-bot /var/lib/gpudibs
COPY --from=build /opt/gpudibs /opt/gpudibs
ENV PATH=/opt/gpudibs/bin:$PATH GPUDIBS_SETTINGS=/etc/gpudibs/gpudibs.toml
USER 10001:10001
WORKDIR /var/lib/gpudibs
VOLUME /var/lib/gpudibs
EXPOSE 3978
HEALTHCHECK --start-period=30s --timeout=10s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 3978); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["gpudibs"]
CMD ["serve"]
