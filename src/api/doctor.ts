// What this machine has for running loops, and what it lacks.
import { accessSync, constants, existsSync } from "node:fs"
import { dirname } from "node:path"
import { type InstalledAgent, installedAgents } from "../agents/installed.js"
import { locate } from "../agents/locate.js"
import { messageOf } from "../errors.js"
import { stateHome } from "../state/home.js"
import { VERSION } from "../version.js"
import { runGit } from "../workspace/run-git.js"
import { detectSandbox, sandboxRefusal } from "../workspace/sandbox.js"

export { DEFAULT_AGENTS } from "../agents/adapters.js"
export { INSTALL } from "../agents/locate.js"
export type { InstalledAgent }

export interface MachineReport {
  ok: boolean
  version: string
  node: string
  platform: NodeJS.Platform
  stateHome: string
  git: { path?: string; version?: string }
  agents: InstalledAgent[]
  /** `limits` says what is not prevented where there is none. */
  sandbox: ReturnType<typeof detectSandbox> & { limits: string[] }
  problems: string[]
}

const WITHOUT_SANDBOX = [
  "A change to the loop file, a prompt, a skill or a protected path is detected and undone, not prevented.",
  "A judge works in a copy, and the real tree is checked afterwards.",
  "Agents and checks can read hidden files, the state folder and stores of credentials, and write outside the work tree.",
  "A loop that limits the network, or has `cannot reach`, is refused.",
]

export async function examineMachine(env: NodeJS.ProcessEnv): Promise<MachineReport> {
  const gitPath = locate("git", env)
  const [agents, gitVersion] = await Promise.all([
    installedAgents(env),
    gitPath && runGit(["--version"], { cwd: "." }).then((said) => /\d[\d.]*\d/.exec(`${said}`)?.[0]),
  ])
  const home = stateHome(env)
  const sandbox = detectSandbox(env)
  const refusal = sandboxRefusal(env)
  const problems = [
    ...(gitPath ? [] : ["git is not on PATH. Install it."]),
    ...unwritable(home),
    ...(refusal ? [`With no sandbox, a run with a worker is refused. ${refusal.next}`] : []),
  ]
  const limits = sandbox.kind === "none" ? WITHOUT_SANDBOX : []
  return {
    ...{ ok: problems.length === 0, version: VERSION, node: process.versions.node, platform: process.platform },
    ...{
      stateHome: home,
      git: { path: gitPath, version: gitVersion },
      agents,
      sandbox: { ...sandbox, limits },
      problems,
    },
  }
}

/** The folder itself is made by the first run. */
function unwritable(home: string): string[] {
  let nearest = home
  while (!existsSync(nearest)) nearest = dirname(nearest)
  try {
    // With the dot, a plain file in the way is an error too.
    accessSync(`${nearest}/.`, constants.W_OK)
    return []
  } catch (error) {
    return [`The state folder cannot be written: ${messageOf(error)}. Set UNTILMET_HOME to one that can.`]
  }
}
