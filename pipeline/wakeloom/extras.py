"""The command that adds an extra to this very installation."""

import json
import shlex
from importlib.metadata import distribution
from urllib.parse import urlparse
from urllib.request import url2pathname


def install_line(extra: str) -> str:
    origin = json.loads(distribution("wakeloom").read_text("direct_url.json") or "{}")
    url = origin.get("url")
    if url is None:
        arguments = [f"wakeloom[{extra}]"]
    elif origin.get("dir_info", {}).get("editable"):
        arguments = ["-e", f"{url2pathname(urlparse(url).path)}[{extra}]"]
    elif vcs := origin.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/")  # pip before 24 wants a host in a git URL
        arguments = [f"wakeloom[{extra}] @ {vcs['vcs']}+{url}@{vcs['commit_id']}"]
    else:
        arguments = [f"wakeloom[{extra}] @ {url}"]
    return shlex.join(["pip", "install", *arguments])
