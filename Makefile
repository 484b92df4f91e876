PYTHON ?= python3
UV := .tools/uv/bin/uv
BIN := .venv/bin
STUBS ?= clients/python

.PHONY: run test lint stubs

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv

# Stubs set the oldest protobuf that can import them, so an old generator makes them.
stubs: $(UV)
	$(UV) tool run --quiet --python '>=3.11,<3.14' --from grpcio-tools==1.71.2 --with mypy-protobuf==3.6.0 \
		python -m grpc_tools.protoc -Iprotos --python_out=$(STUBS) --grpc_python_out=$(STUBS) \
		--mypy_out=quiet:$(STUBS) --mypy_grpc_out=quiet:$(STUBS) $$(find protos -name '*.proto')
