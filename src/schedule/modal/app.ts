import type { ScheduleEntry } from "../entries.js"

export interface AppSettings {
  app: string
  /** The name of the loop's Volume and of its Dict. */
  store: string
  secret: string | null
  cron: string
  timezone: string
  /** npm packages to install for everyone. */
  agents: string[]
  /** With `root` and `file` relative to the uploaded tree. */
  entry: ScheduleEntry
}

/** The Python source of a Modal app. It only gives the shared tick a machine, a Volume and a lease. */
export function appSource(settings: AppSettings): string {
  // A JSON string is a Python string too, so no name or path can become code.
  return `# Written by \`loop cron add --backend modal\`.
import json
import os
import shutil
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

import modal

SETTINGS = json.loads(${JSON.stringify(JSON.stringify(settings))})
${BODY}`
}

const BODY = `ID = SETTINGS["entry"]["id"]
RENEW_SECONDS = 60
STALE_SECONDS = 600

image = (
    modal.Image.from_registry("node:22-bookworm", add_python="3.12")
    .apt_install("bubblewrap")
    .run_commands(*[f"npm install --global {name}" for name in SETTINGS["agents"]], "git --version")
    .add_local_dir(Path(__file__).parent / "bundle", "/opt/untilmet", copy=True)
    .run_commands("npm install --prefix /opt/untilmet --ignore-scripts")
    .env({"UNTILMET_BUNDLE": "/opt/untilmet", "UNTILMET_VOLUME": "/loop"})
)
app = modal.App(SETTINGS["app"])
volume = modal.Volume.from_name(SETTINGS["store"], create_if_missing=True)
leases = modal.Dict.from_name(SETTINGS["store"], create_if_missing=True)


@app.function(
    image=image,
    schedule=modal.Cron(SETTINGS["cron"], timezone=SETTINGS["timezone"]),
    volumes={"/loop": volume},
    secrets=[modal.Secret.from_name(SETTINGS["secret"])] if SETTINGS["secret"] else [],
    timeout=24 * 60 * 60,
)
def tick():
    owner = uuid.uuid4().hex
    if not take_lease(owner):
        print("Skipped, and not counted: the loop is busy.")
        return
    done = threading.Event()
    renewal = threading.Thread(target=renew_lease, args=(owner, done), daemon=True)
    renewal.start()
    try:
        volume.reload()
        report = run_tick(Path(os.environ["UNTILMET_VOLUME"]).resolve(), Path(os.environ["UNTILMET_BUNDLE"]))
    finally:
        try:
            volume.commit()
        finally:
            done.set()
            renewal.join()
            if holds_lease(owner):
                leases.pop("lease")
    print(json.dumps(report))
    if report["ended"]:
        # If this is refused, later ticks run nothing and try again, and \`loop cron list\` stops the app.
        subprocess.run([sys.executable, "-m", "modal", "app", "stop", "--yes", SETTINGS["app"]])


def take_lease(owner):
    """A Volume has no locks across containers, and its last writer wins. A Dict can put a key only if it is absent."""
    lease = {"owner": owner, "at": time.time()}
    if leases.put("lease", lease, skip_if_exists=True):
        return True
    held = leases.get("lease")
    if held is None or time.time() - held["at"] < STALE_SECONDS:
        return False
    # Of all who find the same dead holder, one gets to replace it.
    return leases.put("after-" + held["owner"], owner, skip_if_exists=True) and leases.put("lease", lease)


def holds_lease(owner):
    return (leases.get("lease") or {}).get("owner") == owner


def renew_lease(owner, done):
    while not done.wait(RENEW_SECONDS):
        try:
            if holds_lease(owner):
                leases.put("lease", {"owner": owner, "at": time.time()})
        except Exception as error:
            print(f"Could not renew the lease: {error}")


def run_tick(top, bundle):
    status = top / "reports" / f"{ID}.json"
    if status.exists() and json.loads(status.read_text())["ended"]:
        return json.loads(status.read_text())
    work = top / "work"
    if not work.exists():
        unpacking = top / "unpacking"
        shutil.rmtree(unpacking, ignore_errors=True)
        unpacking.mkdir()
        subprocess.run(["tar", "--no-same-owner", "-xf", bundle / "work.tar", "-C", unpacking], check=True)
        unpacking.rename(work)
    folder = top / "state" / "schedules" / ID
    command = [shutil.which("node"), str(bundle / "dist" / "loop.cjs")]
    if not status.exists():
        entry = dict(SETTINGS["entry"], node=command[0], cli=command[1])
        entry["root"] = str(work / entry["root"])
        if "file" in entry:
            entry["file"] = str(work / entry["file"])
        write(folder / "entry.json", entry)
        write(status, {"runs": 0, "last": None, "ended": None})
    printed = subprocess.run([*command, "cron", "tick", folder, "--json"], stdout=subprocess.PIPE).stdout
    if not printed:
        raise RuntimeError("The tick failed before it could report; its error is above.")
    report = json.loads(printed)
    write(status, report)
    pack(top)
    return report


def pack(top):
    """\`modal volume get\` leaves out symbolic links and file modes, so the work is fetched as one archive."""
    draft = top / "work.draft"
    subprocess.run(["tar", "-czf", draft, "--exclude=node_modules", "-C", top, "work"], check=True)
    draft.replace(top / "work.tgz")


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(value))
    draft.replace(path)
`
