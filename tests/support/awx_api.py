"""A stand-in for AWX's REST API on loopback: enough of a store for the real awx.awx modules to work against."""

from __future__ import annotations

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

ROOT = "/api/v2/"
TOKEN = "stand-in-token"
UNIFIED = ("job_templates", "workflow_job_templates", "projects", "inventory_sources")
RELATIONS = {
    "job_templates": ("credentials",),
    "workflow_job_template_nodes": ("success_nodes", "failure_nodes", "always_nodes"),
}


class AwxApi:
    def __init__(self):
        self.objects = []
        self.surveys = {}
        self.links = {}
        self._create("organizations", {"name": "Default"})
        self._create("credential_types", {"name": "VMware vCenter", "managed": True})

    def __enter__(self):
        api = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length") or 0)) or "null")
                allowed = self.headers["Authorization"] == f"Bearer {TOKEN}"
                status, reply = api._answer(self.command, self.path, body) if allowed else (401, {})
                self.send_response(status)
                self.end_headers()
                if status != 204:
                    self.wfile.write(json.dumps(reply).encode())

            do_GET = do_POST = do_PATCH = answer

            def log_message(self, *args):
                pass

        self._server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    @property
    def env(self):
        return {"CONTROLLER_HOST": f"http://127.0.0.1:{self._server.server_port}", "CONTROLLER_OAUTH_TOKEN": TOKEN}

    def all(self, *kinds, **fields):
        found = [item for item in self.objects if item["kind_of_object"] in kinds]
        return [item for item in found if all(str(item.get(key)) == str(value) for key, value in fields.items())]

    def one(self, kind, **fields):
        (found,) = self.all(kind, **fields)
        return found

    def by_id(self, number):
        return self.objects[int(number) - 1]

    def linked(self, item, relation):
        return [self.by_id(number) for number in self.links.get((item["id"], relation), ())]

    def questions(self, template):
        return self.surveys[template["id"]]["spec"]

    def _create(self, kind, fields):
        url = f"{ROOT}{kind}/{len(self.objects) + 1}/"
        own = {"id": len(self.objects) + 1, "url": url, "type": kind.removesuffix("s"), "kind_of_object": kind}
        related = {"survey_spec": f"{url}survey_spec/"}
        self.objects.append({"scm_revision": "", "summary_fields": {}, "related": related, **fields, **own})
        return self.objects[-1]

    def _answer(self, method, target, body):
        parts = urlsplit(target)
        kind, number, relation = [*parts.path.removeprefix(ROOT).split("/"), "", ""][:3]
        if not number:
            if method == "POST":
                return 201, self._create(kind, body)
            kinds = UNIFIED if kind == "unified_job_templates" else (kind,)
            return 200, _page(self.all(*kinds, **dict(parse_qsl(parts.query))))
        item = self.by_id(number)
        if not relation:
            item.update(body or {})
            return 200, item
        return self._related(method, item, relation, body)

    def _related(self, method, item, relation, body):
        if relation == "survey_spec":
            if method == "POST":
                self.surveys[item["id"]] = body
            return 200, self.surveys.get(item["id"], {})
        if relation == "create_approval_template":
            approval = self._create("workflow_approval_templates", body)
            item["unified_job_template"], item["related"]["unified_job_template"] = approval["id"], approval["url"]
            return 201, approval
        if relation not in RELATIONS.get(item["kind_of_object"], ()):
            return 404, {}
        if method == "GET":
            return 200, _page(self.linked(item, relation))
        links = self.links.setdefault((item["id"], relation), [])
        (links.remove if body.get("disassociate") else links.append)(body["id"])
        return 204, None


def _page(results):
    return {"count": len(results), "next": None, "results": results}
