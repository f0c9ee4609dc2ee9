# From the top of the checkout:
#   docker build --file deploy/Dockerfile --tag zajil .
#   docker run --publish 127.0.0.1:8700:8700 --volume zajil:/data zajil

# Any image with Python 3.11 or later as `python`, `useradd`, and the C++ runtime library.
ARG BASE=docker.io/library/python:3.11-slim

FROM $BASE AS build
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
COPY packages /source/packages
RUN python -m venv /opt/zajil && /opt/zajil/bin/pip install --no-cache-dir '/source[aws,kafka,otel,rabbitmq]'

FROM $BASE
RUN useradd --uid 10001 --home-dir /data zajil && install --directory --owner zajil --mode 0700 /data
COPY --from=build /opt/zajil /opt/zajil
ENV PATH=/opt/zajil/bin:$PATH ZAJIL_HOST=0.0.0.0 ZAJIL_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8700
HEALTHCHECK --interval=10s --start-period=30s CMD ["python", "-c", "import os, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(f'http://127.0.0.1:{os.getenv(\"ZAJIL_PORT\", 8700)}/readyz', timeout=5)"]
ENTRYPOINT ["zajil"]
CMD ["serve"]
