// Keeps the machine from going to sleep by itself while a run is at work. Where that cannot be done, nothing is lost.
import { type ChildProcess, spawn } from "node:child_process"
import { existsSync } from "node:fs"
import { isAbsolute } from "node:path"
import which from "which"
import { liesIn } from "../workspace/names.js"
import { realPath } from "../workspace/repository.js"

/** No machine sleeps this soon after it was used, and most runs that do no work are over by then. */
const DELAY_MS = 3000
const WHY = ["--who=untilmet", "--why=A loop is at work"]

export interface Awake {
  hold(): void
  release(): void
}

/** `trees` are the folders that a worker can write, from which no program is started. */
export function stayAwake(env: NodeJS.ProcessEnv, trees: string[]): Awake {
  let timer: NodeJS.Timeout | undefined
  let child: ChildProcess | undefined
  const start = ([command, ...others]: string[][]): void => {
    const [name, ...args] = command ?? []
    if (!name) return
    const file = trusted(name, env, trees)
    if (!file) {
      start(others)
      return
    }
    try {
      // It holds for as long as `cat` runs, and `cat` ends when its input does: on release, or when this process dies.
      const started = spawn(file, [...args, "/bin/cat"], {
        ...{ cwd: "/", env: { DBUS_SYSTEM_BUS_ADDRESS: env.DBUS_SYSTEM_BUS_ADDRESS, PATH: "/usr/bin:/bin" } },
        // With no terminal of its own, it cannot ask for a password.
        ...{ detached: true, stdio: ["pipe", "ignore", "ignore"] },
      })
      child = started.on("error", () => {}).on("exit", () => child === started && start(others))
      started.unref()
    } catch {}
  }
  return {
    hold() {
      timer ??= setTimeout(() => start(inhibitors(env)), DELAY_MS).unref()
    },
    release() {
      clearTimeout(timer)
      child?.stdin?.destroy()
      child?.kill()
      timer = child = undefined
    },
  }
}

/** The commands to try, each if the one before it is missing or refused. */
function inhibitors(env: NodeJS.ProcessEnv): string[][] {
  if (env.UNTILMET_AWAKE === "off") return []
  const hasBus = env.DBUS_SYSTEM_BUS_ADDRESS || existsSync("/run/dbus/system_bus_socket")
  // A session that is not at the machine's own screen may be allowed only the second.
  const holds = hasBus ? ["idle:sleep", "idle"] : []
  return [...holds.map((what) => ["systemd-inhibit", `--what=${what}`, ...WHY]), ["caffeinate", "-i"]]
}

function trusted(name: string, env: NodeJS.ProcessEnv, trees: string[]): string | undefined {
  const found = which.sync(name, { path: env.PATH ?? "", all: true, nothrow: true }) ?? []
  const isWritable = (path: string): boolean => trees.some((tree) => liesIn(path, tree))
  return found.find((file) => isAbsolute(file) && !isWritable(file) && !isWritable(realPath(file)))
}
