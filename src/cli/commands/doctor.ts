import { DEFAULT_AGENTS, examineMachine, INSTALL, type InstalledAgent } from "../../api/doctor.js"
import { during } from "../../api/steps.js"
import { printable } from "../../api/text.js"
import { paint, printJson, printLines, table } from "../view/text.js"

export async function run({ json }: { json?: boolean }): Promise<number> {
  const report = await during("asking each program for its version", () => examineMachine(process.env))
  const { version, node, platform, stateHome, git, agents, sandbox, problems } = report
  if (json) printJson(report)
  else {
    const rows = [
      ["untilmet", `${version}, on Node ${node} (${platform})`],
      ["state", stateHome],
      ["git", git.path ? `${git.version ?? "version unknown"}  ${git.path}` : "not found"],
      ...agents.map((agent) => [agent.name, describeAgent(agent)]),
      ["sandbox", sandbox.kind === "none" ? `none: ${sandbox.why}` : sandbox.kind],
      ...sandbox.limits.map((line) => ["", `- ${line}`]),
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
  if (!path) return `not found; \`${INSTALL[name]}\` installs it`
  return `${version ?? "version unknown"}${version === tested ? "" : ` (tested with ${tested})`}  ${path}`
}

function defaultWorker(agents: InstalledAgent[]): string {
  const found = agents.find(({ path }) => path)?.name
  if (DEFAULT_AGENTS.some((name) => name === found))
    return `The default worker is ${found}. Its login is its own, and was not checked.`
  if (found) return `There is no default worker. Name one, as in \`--agent ${found}\` or \`run with ${found}\`.`
  return "There is no default worker. Install one of these, or name another with `--agent acp:COMMAND` or `command:COMMAND`."
}
