import { spawn } from "node:child_process"
import { randomUUID } from "node:crypto"
import { lstatSync, readlinkSync } from "node:fs"
import type { Socket } from "node:net"
import { basename, dirname, join } from "node:path"
import { text } from "node:stream/consumers"
import { realPath } from "../repository.js"
import type { Layout } from "./confinement.js"
import { accessAt } from "./layout.js"

/**
 * Takes a folder, then pairs of a path and the link that should be there ("" for nothing). A line begins a watch, and
 * "idle" ends one. It acts on any other line, and if its input ends during a watch, as it does when its parent dies.
 * It moves a link on the way to a path, and never follows one.
 */
const WATCHER = `
trap '' TERM INT HUP PIPE
aside=$1; shift; n=0
mend() {
  while [ $# -gt 0 ]; do
    path=$1 link=$2; shift 2
    found=; [ -e "$path" ] && found=$path
    up=$path; while [ -n "$up" ]; do [ -L "$up" ] && found=$up; up=\${up%/*}; done
    [ -n "$link" ] && [ "$found" = "$path" ] && [ "$(readlink "$path")" = "$link" ] && continue
    if [ -n "$found" ]; then
      n=$((n + 1))
      mkdir -p "$aside/$n" && mv "$found" "$aside/$n/" && printf '%s\\0%s\\0' "$found" "$aside/$n/\${found##*/}"
    fi
    [ -n "$link" ] && ln -s -- "$link" "$path"
  done
}
while read -r _; do
  read -r word || { mend "$@"; sleep 1; }
  [ "$word" = idle ] || { mend "$@"; exit; }
done
`
/** Starting a watcher is a large part of a quick round, so one that found nothing waits this long for the next watch. */
const IDLE_MS = 2000

interface Watcher {
  say(line: string): void
  /** Whether it keeps this process alive. */
  hold(held: boolean): void
  end(): Promise<string>
}

const idle = new Map<string, { watcher: Watcher; timer: NodeJS.Timeout }>()

export interface SetAside {
  path: string
  keptAt: string
}

/**
 * A mount guards neither a missing path nor a link, and a placeholder to mount on would show in the user's tree.
 * So these are watched, and what takes their place is moved under `stateDir`: it may be the user's own.
 * The function returned ends the watch.
 */
export function watchUnmountable(layout: Layout, stateDir: string): () => Promise<SetAside[]> {
  const points = (): [string, string][] =>
    [...new Map(layout.fixed.flatMap(weakPoints))].filter(([path]) => accessAt(layout, dirname(path)) === "write")
  const expected = points()
  if (expected.length === 0) return async () => []
  const key = JSON.stringify([stateDir, expected])
  const watcher = wake(key) ?? startWatcher(join(stateDir, "set-aside", randomUUID()), expected)
  watcher.say("watch")
  return async () => {
    if (JSON.stringify([stateDir, points()]) === key && !idle.has(key)) {
      watcher.say("idle")
      watcher.hold(false)
      idle.set(key, { watcher, timer: setTimeout(() => void wake(key)?.end(), IDLE_MS).unref() })
      return []
    }
    watcher.say("mend")
    const pairs = (await watcher.end()).matchAll(/([^\0]+)\0([^\0]+)\0/g)
    return [...pairs].map(([, path = "", keptAt = ""]) => ({ path, keptAt }))
  }
}

function wake(key: string): Watcher | undefined {
  const found = idle.get(key)
  idle.delete(key)
  clearTimeout(found?.timer)
  found?.watcher.hold(true)
  return found?.watcher
}

function startWatcher(aside: string, expected: [string, string][]): Watcher {
  const args = ["-c", WATCHER, "untilmet", aside, ...expected.flat()]
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH}` }
  const child = spawn("/bin/sh", args, { cwd: "/", env, detached: true, stdio: ["pipe", "pipe", "ignore"] })
  child.on("error", () => {}).stdin.on("error", () => {})
  const report = text(child.stdout).catch(() => "")
  return {
    say: (line) => void child.stdin.write(`${line}\n`),
    hold(held) {
      for (const handle of [child, child.stdin as Socket, child.stdout as Socket]) handle[held ? "ref" : "unref"]()
    },
    end() {
      child.stdin.end()
      return report
    },
  }
}

/** The links on the way to `path`, each with its target, and its real place if nothing is there. */
function weakPoints(path: string): [string, string][] {
  const points: [string, string][] = []
  for (let step = path; step !== dirname(step); step = dirname(step)) {
    const kind = kindOf(step)
    if (kind === "link") points.push([join(realPath(dirname(step)), basename(step)), readlinkSync(step)])
    else if (kind === "missing" && step === path) points.push([realPath(path), ""])
  }
  // Below a link that leads nowhere there is no real place to watch.
  return points.filter(([place]) => !points.some(([link]) => place.startsWith(`${link}/`)))
}

function kindOf(path: string): "link" | "missing" | "other" {
  try {
    return lstatSync(path).isSymbolicLink() ? "link" : "other"
  } catch {
    return "missing"
  }
}
