"""Local stand-ins for Prolific, SONA and Connect, after each service's documentation.

Each makes the link that its participants open, and credits only what the service would.
"""

import json
import secrets
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm


class Prolific:
    """Fills in placeholders, signs links for two minutes, and takes its code by URL."""

    label, code = "Prolific", "C1A2B3C4"
    exit = f"https://app.prolific.com/submissions/complete?cc={code}"

    def __init__(self):
        self.key = rsa.generate_private_key(65537, 2048)

    def new_id(self):
        return secrets.token_hex(12)

    def link(self, study_url, participant, signed=True, age=0, key=None, audience=None):
        ids = {"PROLIFIC_PID": participant, "STUDY_ID": "0" * 24, "SESSION_ID": self.new_id()}
        for name, value in ids.items():
            study_url = study_url.replace(f"{{{{%{name}%}}}}", value)
        issued = int(time.time()) - age
        claims = {
            "iss": "https://www.prolific.com",
            "iat": issued,
            "exp": issued + 120,
            "aud": audience or study_url,
            "sub": ids["SESSION_ID"],
            "prolific": {**ids, "workspace_id": "1" * 24},
        }
        private = jwt.PyJWK(RSAAlgorithm.to_jwk(key or self.key, as_dict=True))
        token = jwt.encode(claims, private, "RS256", headers={"kid": "first"})
        return f"{study_url}&prolific_token={token}" if signed else study_url

    def credits(self, participant, visited, typed):
        return visited == self.exit

    @contextmanager
    def serving_keys(self, instead=None):
        key = RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True)
        body = instead or json.dumps(
            {"keys": [key | {"kid": "first", "alg": "RS256", "use": "sig"}]}
        )

        class Keys(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Keys) as server:
            Thread(target=server.serve_forever, args=(0.02,)).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/.well-known/study/jwks.json"
            finally:
                server.shutdown()


class Sona:
    """Replaces %SURVEY_CODE%, and credits the code that comes back on its client-side URL."""

    label = "SONA"
    query = "experiment_id=123&credit_token=4e48f9b638a"
    exit = f"https://school.sona-systems.com/webstudy_credit.aspx?{query}&survey_code=XXXX"
    server_side_exit = (
        f"https://school.sona-systems.com/services/SonaAPI.svc/WebstudyCredit?{query}"
        "&survey_code=XXXX"
    )

    def new_id(self):
        return str(10 + secrets.randbelow(10**6))

    def link(self, study_url, participant):
        return study_url.replace("%SURVEY_CODE%", participant)

    def credits(self, participant, visited, typed):
        url = urlsplit(visited or "")
        expected = dict(parse_qsl(self.query), survey_code=participant)
        return url.path == "/webstudy_credit.aspx" and dict(parse_qsl(url.query)) == expected


class Connect:
    """Appends three ids, and takes its redirect URL or a code that the participant types in."""

    label, code = "CloudResearch Connect", "9F3A61C2D4"
    exit = "https://connect.cloudresearch.com/participant/project/9F3A61C2D4/complete"

    def new_id(self):
        return secrets.token_hex(16).upper()

    def link(self, study_url, participant):
        return f"{study_url}?participantId={participant}&assignmentId={self.new_id()}&projectId=p1"

    def credits(self, participant, visited, typed):
        return visited == self.exit or typed == self.code
