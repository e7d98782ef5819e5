"""Who may use a control port: the server's side."""

import hmac
import ssl

from chaos_agents.control.setup import ControlSetup


def is_authorised(setup: ControlSetup, authorization: str) -> bool:
    """Under TLS, the handshake has already checked the client's certificate."""
    if setup.secret is None:
        return True
    return hmac.compare_digest(authorization.encode(errors="replace"), f"Bearer {setup.secret}".encode())


def server_tls(setup: ControlSetup) -> ssl.SSLContext | None:
    if setup.client_ca is None:
        return None
    # Only a cluster needs it, and it costs memory.
    from chaos_agents.control.certificates import load_throwaway_identity

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(cadata=setup.client_ca)
    load_throwaway_identity(context)
    return context
