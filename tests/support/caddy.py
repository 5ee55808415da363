"""Caddy with deploy/Caddyfile, on loopback, where it has to sign its certificate itself."""

import os
import ssl
from contextlib import contextmanager
from pathlib import Path

from support.programs import free_port, installed, running

CADDYFILE = Path(__file__).parents[2] / "deploy/Caddyfile"


class Caddy:
    def __init__(self, folder, name):
        self.folder, self.name = folder, name
        self.http_port, self.https_port, self.server_port = (free_port() for _ in range(3))
        self.url = f"https://{name}:{self.https_port}"

    @contextmanager
    def running(self):
        on_loopback = f"""admin off
            default_bind 127.0.0.1
            http_port {self.http_port}
            https_port {self.https_port}
            local_certs
            skip_install_trust"""
        text = CADDYFILE.read_text().replace("admin off", on_loopback)
        text = text.replace("study.example.org", self.name).replace("8000", str(self.server_port))
        (file := self.folder / "Caddyfile").write_text(text)
        folders = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(self.folder))
        command = [installed("caddy"), "run", "--config", file]
        with running(command, os.environ | folders, "certificate obtained") as process:
            yield process

    def trust(self):
        """Of Caddy's own authority, and no other."""
        root = self.folder / "caddy/pki/authorities/local/root.crt"
        return ssl.create_default_context(cafile=root)
