# One image for every role. From the repository's root:
#   docker build -f docker/Dockerfile -t lookalike:0.1.0 .
# BASE may be any glibc image with Python 3.14. ONNX Runtime has no build for 3.15.
ARG BASE=docker.io/library/python:3.14-slim

FROM ${BASE} AS build
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv
ENV PATH=/opt/uv/bin:$PATH \
    UV_PROJECT_ENVIRONMENT=/opt/lookalike \
    UV_PYTHON_DOWNLOADS=never \
    UV_COMPILE_BYTECODE=1 \
    UV_LINK_MODE=copy
WORKDIR /src
# Dependencies first, so that a change to the code reuses their layer.
COPY .python-version pyproject.toml uv.lock ./
RUN uv sync --frozen --no-default-groups --no-install-project
COPY . .
RUN uv sync --frozen --no-default-groups --no-editable

FROM ${BASE}
RUN useradd --uid 10001 --home-dir /cache lookalike && install -d -o lookalike /cache /blobs
COPY --from=build /opt/lookalike /opt/lookalike
# Only /tmp, /cache and /blobs are written to. The cache holds models, and what Numba compiles for
# the processor that it finds at start. The blobs are data, and need a volume or a bucket.
ENV PATH=/opt/lookalike/bin:$PATH \
    HOME=/cache \
    XDG_CACHE_HOME=/cache \
    NUMBA_CACHE_DIR=/cache/numba \
    LOOKALIKE_BLOBS=/blobs
USER 10001
ENTRYPOINT ["lookalike"]
CMD ["--help"]
