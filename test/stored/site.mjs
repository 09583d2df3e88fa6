// State is keyed by real paths, so a fixture is made and opened with its folder mounted at /mnt.
import { spawnSync } from "node:child_process"
import { existsSync, realpathSync } from "node:fs"
import { join, resolve } from "node:path"

export const PROJECTS = ["met", "ruling", "killed", "pipeline", "worktree", "parallel", "backlog", "saved"]

/** Runs a shell script in `/mnt/<project>`, with this checkout's build as `loop`. */
export function inside(dir, project, script) {
  const binds = [
    ["--dev-bind", "/", "/"],
    ["--bind", dir, "/mnt"],
    ["--tmpfs", "/media"],
    ["--ro-bind", resolve("."), "/media/untilmet"],
    ["--ro-bind", realpathSync(process.execPath), "/media/bin/node"],
    ["--symlink", "/media/untilmet/dist/loop.cjs", "/media/bin/loop"],
  ]
  const env = { PATH: "/mnt/bin:/media/bin:/usr/bin:/bin", HOME: "/mnt/home", UNTILMET_HOME: "/mnt/state" }
  const args = [
    ...binds.flat(),
    "--unshare-uts",
    "--hostname",
    "fixture",
    "--chdir",
    `/mnt/${project}`,
    "sh",
    "-c",
    script,
  ]
  const { status, stdout, stderr } = spawnSync("bwrap", args, { env, encoding: "utf8" })
  return { code: status, stdout, output: stdout + stderr }
}

/** What the commands that read state say of it. */
export function readAll(dir) {
  const json = (project, command) => JSON.parse(inside(dir, project, `loop ${command} --json`).stdout)
  const about = (project) => [project, ["status", "log", "receipt"].map((command) => json(project, command))]
  const schedules = json("met", "cron list").map(({ next: _, ...entry }) => entry)
  return {
    loops: json("met", "ls"),
    schedules,
    ...Object.fromEntries(PROJECTS.filter((project) => existsSync(join(dir, project))).map(about)),
  }
}
