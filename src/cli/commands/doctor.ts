import { accessSync, constants, existsSync } from "node:fs"
import { dirname } from "node:path"
import { type InstalledAgent, installedAgents } from "../../agents/installed.js"
import { INSTALL, locate } from "../../agents/locate.js"
import { messageOf } from "../../errors.js"
import { printable } from "../../process/output.js"
import { stateHome } from "../../state/home.js"
import { VERSION } from "../../version.js"
import { runGit } from "../../workspace/run-git.js"
import { detectSandbox, sandboxRefusal } from "../../workspace/sandbox.js"
import { paint, printJson, printLines, table } from "../view/text.js"

const WITHOUT_SANDBOX = [
  "A change to the loop file, a prompt, a skill or a protected path is detected and undone, not prevented.",
  "A judge works in a copy, and the real tree is checked afterwards.",
  "Agents and checks can read hidden files, the state folder and stores of credentials, and write outside the work tree.",
  "A loop that limits the network, or has `cannot reach`, is refused.",
]

export async function run({ json }: { json?: boolean }): Promise<number> {
  const { env } = process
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
  if (json) {
    const git = { path: gitPath, version: gitVersion }
    const versions = { version: VERSION, node: process.versions.node, platform: process.platform }
    printJson({
      ok: problems.length === 0,
      ...versions,
      stateHome: home,
      git,
      agents,
      sandbox: { ...sandbox, limits },
      problems,
    })
  } else {
    const rows = [
      ["untilmet", `${VERSION}, on Node ${process.versions.node} (${process.platform})`],
      ["state", home],
      ["git", gitPath ? `${gitVersion ?? "version unknown"}  ${gitPath}` : "not found"],
      ...agents.map((agent) => [agent.name, describeAgent(agent)]),
      ["sandbox", sandbox.kind === "none" ? `none: ${sandbox.why}` : sandbox.kind],
      ...limits.map((line) => ["", `- ${line}`]),
    ]
    printLines([
      ...table(rows.map(([name = "", text = ""]) => [paint.bold(name), printable(text)])),
      "",
      ...(problems.length > 0 ? problems.map((problem) => paint.red(printable(problem))) : [defaultWorker(agents)]),
    ])
  }
  return problems.length > 0 ? 1 : 0
}

function describeAgent({ name, path, version, tested }: InstalledAgent): string {
  const install = (INSTALL as Record<string, string>)[name]
  if (!path) return `not found${install ? `; \`${install}\` installs it` : ""}`
  return `${version ?? "version unknown"}${version === tested ? "" : ` (tested with ${tested})`}  ${path}`
}

function defaultWorker(agents: InstalledAgent[]): string {
  const found = agents.find(({ name, path }) => path && name in INSTALL)
  if (found) return `The default worker is ${found.name}. Its login is its own, and was not checked.`
  return "There is no default worker. Install claude or codex, or name another with `--agent acp:COMMAND` or `command:COMMAND`."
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
