"""A loopback stand-in for the Hub, to be driven by the real client."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import yaml

TOKEN = "hf_test_secret"
LICENSES = ("apache-2.0", "mit", "cc-by-sa-4.0", "cc-by-nc-4.0", "other", "unknown")
NEW_SPACE = b"---\nsdk: gradio\n---\n\nCheck out the configuration reference at https://example.org/reference\n"


@dataclass
class Repo:
    private: bool
    commits: list = field(default_factory=lambda: [{}])
    protected: bool = False
    gated: bool = False
    hardware: str | None = None

    @property
    def files(self):
        return self.commits[-1]

    def resolve(self, revision):
        """A commit's id is its position, as 40 digits."""
        index = (
            len(self.commits) - 1 if revision == "main" else int(revision) if revision.isdigit() else len(self.commits)
        )
        return (f"{index:040d}", self.commits[index]) if index < len(self.commits) else (None, None)


class HubDouble(ThreadingHTTPServer):
    """The user "me" owns TOKEN. Safetensors files take the large-file path."""

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repos, self.blobs, self.drop, self.home = {}, {}, None, home
        self.limited, self.free_hardware = None, None  # a path that gets 429; all that a free account may use
        self.url = f"http://127.0.0.1:{self.server_port}"

    def env(self, cache="cache", token=TOKEN):
        return {"HF_ENDPOINT": self.url, "HF_HUB_OFFLINE": "0", "HF_HOME": str(self.home / cache), "HF_TOKEN": token}

    def add(self, repo_id, files, kind="models", private=False, **settings):
        self.repos[kind, repo_id] = Repo(private, [files], **settings)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, content, status=200, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def refuse(self, code, status=404):
        self.reply({"error": code}, status, {"X-Error-Code": code})

    def route(self):
        hub, path = self.server, unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        known = self.headers.get("Authorization") == f"Bearer {TOKEN}"
        if hub.drop and hub.drop in path:
            return self.connection.close()
        if hub.limited and hub.limited in path:
            return self.reply({"error": "Too many requests"}, 429, {"Retry-After": 0})
        if path == "/api/validate-yaml":
            return self.validate(yaml.safe_load(json.loads(body)["content"].split("---\n")[1]))
        if path == "/api/repos/create":
            return self.create(json.loads(body)) if known else self.refuse("Unauthorized", 401)
        if path.startswith("/blobs/"):
            hub.blobs[path.removeprefix("/blobs/")] = body
            return self.reply({})
        if path.endswith("/info/lfs/objects/batch"):
            uploads = [
                {**blob, "actions": {"upload": {"href": f"{hub.url}/blobs/{blob['oid']}"}}}
                for blob in json.loads(body)["objects"]
            ]
            return self.reply({"objects": uploads})
        found = re.fullmatch(r"(?:/api)?(?:/(models|spaces|datasets))?/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)/?(.*))?", path)
        repo = found and hub.repos.get((found[1] or "models", found[2]))
        if not repo or (repo.private and not known):
            return self.refuse("RepoNotFound")
        if repo.gated and found[3] == "resolve":
            return self.refuse("GatedRepo", 403 if known else 401)
        return self.serve_repo(repo, found[2], found[3], found[4] or "main", found[5], body)

    do_GET = do_HEAD = do_POST = do_PUT = route

    def validate(self, metadata):
        if metadata.get("license", "unknown") in LICENSES:
            return self.reply({})
        message = f'"license" must be one of [{", ".join(LICENSES)}]'
        is_plain = self.headers.get("Accept") == "text/plain"
        return self.reply(message.encode() if is_plain else {"errors": [{"message": message}]}, 400)

    def create(self, request):
        if request.get("organization") not in (None, "me"):
            return self.refuse("Forbidden", 403)
        kind, repo_id = f"{request.get('type') or 'model'}s", f"me/{request['name']}"
        status, hardware = 409 if (kind, repo_id) in self.server.repos else 200, request.get("hardware", "cpu-basic")
        if kind == "spaces" and self.server.free_hardware is not None and hardware not in self.server.free_hardware:
            return self.reply({"error": "This needs a subscription"}, 402)
        files = {".gitattributes": b"*.bin filter=lfs"} | ({"README.md": NEW_SPACE} if kind == "spaces" else {})
        repo = Repo(request.get("visibility") == "private", [files], hardware=hardware if kind == "spaces" else None)
        self.server.repos.setdefault((kind, repo_id), repo)
        return self.reply({"url": f"{self.server.url}/{'' if kind == 'models' else kind + '/'}{repo_id}"}, status)

    def serve_repo(self, repo, repo_id, action, revision, name, body):
        commit, files = repo.resolve(revision)
        if commit is None:
            return self.refuse("RevisionNotFound")
        if action in (None, "revision"):
            siblings = [{"rfilename": path} for path in files]
            info = {"id": repo_id, "sha": commit, "private": repo.private, "siblings": siblings}
            if repo.hardware:
                info["runtime"] = {"stage": "NO_APP_FILE", "hardware": {"current": None, "requested": repo.hardware}}
            return self.reply(info | ({"visibility": "protected"} if repo.protected else {}))
        if action in ("tree", "paths-info"):
            listing = [
                {"type": "file", "path": p, "size": len(c), "oid": hashlib.sha1(c).hexdigest()}
                for p, c in files.items()
            ]
            return self.refuse("EntryNotFound") if name else self.reply(listing)
        if action == "preupload":
            paths = [file["path"] for file in json.loads(body)["files"]]
            modes = [
                {"path": p, "uploadMode": "lfs" if p.endswith(".safetensors") else "regular", "shouldIgnore": False}
                for p in paths
            ]
            return self.reply({"files": modes})
        if action == "commit":
            entries = [json.loads(line) for line in body.splitlines()]
            added = {e["value"]["path"]: base64.b64decode(e["value"]["content"]) for e in entries if e["key"] == "file"}
            added |= {
                e["value"]["path"]: self.server.blobs[e["value"]["oid"]] for e in entries if e["key"] == "lfsFile"
            }
            deleted = {e["value"]["path"] for e in entries if e["key"] == "deletedFile"}
            repo.commits.append({name: content for name, content in (files | added).items() if name not in deleted})
            commit = repo.resolve("main")[0]
            return self.reply({"commitOid": commit, "commitUrl": f"{self.server.url}/{repo_id}/commit/{commit}"})
        if name not in files:
            return self.reply({}, 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        return self.reply(files[name], headers={"X-Repo-Commit": commit, "ETag": hashlib.sha1(files[name]).hexdigest()})
