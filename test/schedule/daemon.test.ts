import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, mkdirSync, rmSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { CLI, until } from "../support/project.js"
import { lacks } from "../support/toolchains.js"
import { AWKWARD, site } from "./site.js"

// Cron changes user for each job, which only root may do.
test.skipIf(lacks("cron", "sandbox"))(
  "under Debian's cron an entry fires, the loop settles and the entry is gone",
  { timeout: 200_000 },
  async () => {
    const s = site({}, { name: AWKWARD, home: `${AWKWARD} \\\\% é` })
    rmSync(join(s.bin, "crontab"))
    const spool = join(s.base, "spool")
    mkdirSync(join(spool, "crontabs"), { recursive: true })
    // Only temporary folders can be written here. The machine's spool, system tables and pid file are all out of sight.
    const scratch = dirname(process.env.HOME)
    const apart = [
      ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", scratch, scratch],
      ...["--bind", spool, "/var/spool/cron", "--tmpfs", "/run", "--tmpfs", "/etc/cron.d", "--bind", "/tmp", "/tmp"],
      ...["--ro-bind", "/dev/null", "/etc/crontab", "--unshare-pid", "--unshare-net", "--die-with-parent"],
    ]
    const options = { cwd: s.p.dir, env: { ...process.env, ...s.env }, encoding: "utf8" }
    const inside = (command, input) => execFileSync("bwrap", [...apart, ...command], { ...options, input })
    const theirs = `# Mine.\nMAILTO=""\nTMPDIR=${process.env.TMPDIR}\n0 0 1 1 * echo 100\\%\n`
    inside(["crontab", "-"], theirs)
    expect(existsSync(join(spool, "crontabs/root"))).toBe(true)

    const added = inside([process.execPath, CLI, "cron", "add", "* * * * *", "--until", "settled", "--json"])
    const { id, log } = JSON.parse(added)
    expect(inside(["crontab", "-l"])).toContain(`# untilmet:${id}`)
    const daemon = spawn("bwrap", [...apart, "cron", "-f"], { env: { PATH: process.env.PATH }, stdio: "inherit" })
    const stopped = once(daemon, "exit")
    onTestFinished(async () => {
      daemon.kill("SIGKILL")
      await stopped
    })

    await until(() => daemon.exitCode !== null || /: (error|ends)/.test(s.read(log)))
    expect(s.read(log)).toMatch(/: met: [\s\S]*ends, since the loop has settled/)
    await until(() => !existsSync(join(s.env.UNTILMET_HOME, "schedules", id)))
    expect(s.p.read("state.txt")).toBe("fixed\n")
    expect(inside(["crontab", "-l"])).toBe(theirs)
  },
)
