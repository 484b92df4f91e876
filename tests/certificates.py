"""A private certificate authority for tests of TLS."""

import trustme


def write_certificates(folder, *names):
    """Writes ca.crt, and tls.crt with tls.key for a server of these names."""
    folder.mkdir(parents=True, exist_ok=True)
    authority = trustme.CA()
    server = authority.issue_cert(*names)
    authority.cert_pem.write_to_path(folder / "ca.crt")
    server.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    server.private_key_pem.write_to_path(folder / "tls.key")
    return folder
