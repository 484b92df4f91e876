"""Stands before the real API with TLS, and turns away the first attempt at each method."""

from concurrent.futures import ThreadPoolExecutor

import grpc

from tests.certificates import write_certificates


class FlakyProxy(grpc.GenericRpcHandler):
    def __init__(self, address, folder):
        self.seconds_allowed = {}  # by method
        self.ca = write_certificates(folder, "localhost") / "ca.crt"
        pair = (folder / "tls.key").read_bytes(), (folder / "tls.crt").read_bytes()
        self._channel = grpc.insecure_channel(address)
        self._server = grpc.server(ThreadPoolExecutor(2), [self])
        port = self._server.add_secure_port("localhost:0", grpc.ssl_server_credentials([pair]))
        self.address = f"localhost:{port}"
        self._server.start()

    def service(self, details):
        def forward(request, context):
            if details.method not in self.seconds_allowed:
                self.seconds_allowed[details.method] = context.time_remaining()
                context.abort(grpc.StatusCode.UNAVAILABLE, "try again")
            headers = details.invocation_metadata
            return self._channel.unary_unary(details.method)(request, metadata=headers)

        return grpc.unary_unary_rpc_method_handler(forward)

    def close(self):
        self._server.stop(None)
        self._channel.close()
