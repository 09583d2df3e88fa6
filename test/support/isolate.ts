// Runs before every test file. Tests get an environment built from scratch, so that nothing they start can reach
// a real model, a login or the state of the person running them.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs"
import { homedir, tmpdir } from "node:os"
import { delimiter, join, resolve } from "node:path"
import { afterAll } from "vitest"
import which from "which"
import { has } from "./toolchains.js"

const outer = { ...process.env }
const base = realpathSync(mkdtempSync(join(tmpdir(), "um-")))
const [home, tmp, bin] = ["home", "tmp", "bin"].map((name) => join(base, name))
for (const dir of [home, tmp, bin]) mkdirSync(dir)

// The folders these tools live in often hold the user's own agent programs too, so the tools are linked one by one.
for (const tool of ["node", "npm", "npx", "git", "go", "cargo", "rustc", "rustdoc", "bwrap"]) {
  const found = which.sync(tool, { nothrow: true })
  if (found) symlinkSync(found, join(bin, tool))
}

const scratch = {
  PATH: [bin, resolve(".cache/bin"), "/usr/bin", "/bin", "/usr/sbin", "/sbin"].join(delimiter),
  HOME: home,
  TMPDIR: tmp,
  LANG: "C.UTF-8",
  UNTILMET_HOME: join(base, "state"),
  UNTILMET_AWAKE: "off",
  // On a busy machine any step may be slow, and what a test reads must not depend on that.
  UNTILMET_PROGRESS: "off",
  RUSTUP_HOME: outer.RUSTUP_HOME ?? join(homedir(), ".rustup"),
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "Test",
  GIT_AUTHOR_EMAIL: "test@example.com",
  GIT_COMMITTER_NAME: "Test",
  GIT_COMMITTER_EMAIL: "test@example.com",
  npm_config_update_notifier: "false",
  // CI itself is dropped, since it changes how runners and the CLI print.
  ...(outer.CI && { UNTILMET_TEST_ALL: "1" }),
}
for (const key of Object.keys(process.env)) if (!key.startsWith("VITEST")) delete process.env[key]
Object.assign(process.env, scratch)
// A worker is refused where there is no sandbox. The tests of the sandbox itself are skipped there, and the rest run without.
if (!has("sandbox")) process.env.UNTILMET_SANDBOX = "off"

afterAll(() => {
  rmSync(base, { recursive: true, force: true, maxRetries: 3 })
  Object.assign(process.env, outer)
})
