import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { dirname, join } from "node:path"
import { scriptedLoop } from "../support/scripts.js"

export const FIXED = "grep -q fixed state.txt"
export const FIX = "echo fixed > state.txt"

/** A scripted loop whose user has a home folder of their own, holding `home`, and the variables `env`. */
export function userLoop({ home: files = {}, env: added = {}, ...loop }) {
  const home = mkdtempSync(join(dirname(homedir()), "user-"))
  const writeHome = (name, content, mode?) => {
    mkdirSync(dirname(join(home, name)), { recursive: true })
    writeFileSync(join(home, name), content, { mode })
  }
  for (const [name, content] of Object.entries(files)) writeHome(name, content)
  const p = scriptedLoop(loop)
  const env = { HOME: home, ...added }
  return {
    ...p,
    home,
    env,
    writeHome,
    inHome: (name) => existsSync(join(home, name)),
    run: (...flags) => p.loop(["run", ...flags], env),
    addLine: (line) => p.write("main.loop", `${p.read("main.loop")}  ${line}\n`),
  }
}
