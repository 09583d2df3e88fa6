// The lines of a new loop that follow from the project's own files.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { projectRoles } from "../bar/project-roles.js"
import { detectServer, type ProjectServer } from "../checks/detect-server.js"
import { isMachineCheck, quote } from "../plan/checks.js"
import type { LoopPlan } from "../plan/plan.js"
import { manifestOf } from "../workspace/project.js"
import { parseLoopText } from "./load.js"
import { partsOf } from "./parts.js"

/** The text of a new loop file, with `the work:`, `set up with` and `serve` in its last loop, where that lacks them. */
export async function withProjectLines(text: string, root: string, env: NodeJS.ProcessEnv): Promise<string> {
  const loop = [...partsOf(parseLoopText(text))].flatMap((part) => ("loop" in part ? part.loop : [])).at(-1)
  const workspace = resolve(root, loop?.workspace ?? "")
  // After the goal, whose text may go on in deeper lines.
  const goal = [...text.matchAll(/^([ \t]+)goal(?::| from).*\n(?:[ \t]*\n|\1[ \t].*\n)*/gim)].at(-1)
  if (!goal || !loop?.checks.some(isMachineCheck) || !existsSync(workspace)) return text
  const server = loop.services ? undefined : detectServer(workspace)
  const services = server?.isNeeded ? [{ name: server.name, command: server.command }] : loop.services
  const { workGlobs, setUp } = await projectRoles({ ...loop, services }, workspace, env)
  const lines = [
    ...(workGlobs && !loop.work ? [`the work: ${workGlobs.join(", ")}`] : []),
    ...(setUp && !loop.setUp && isOfUse(setUp, loop, workspace) ? [`set up with ${quote(setUp)}`] : []),
    ...(server?.isNeeded ? serveLines(server) : []),
  ]
  const end = goal.index + goal[0].length
  return text.slice(0, end) + lines.map((line) => `${goal[1]}${line}\n`).join("") + text.slice(end)
}

function serveLines({ command, name, variable }: ProjectServer): string[] {
  const address = variable ? [`environment: ${variable}=http://127.0.0.1:$${name.toUpperCase()}_PORT`] : []
  return [`serve ${quote(command)} as ${name}`, ...address]
}

/** Set-up runs for every green, so it must not install nothing, or install where no check looks. */
function isOfUse(setUp: string, { checks }: LoopPlan, workspace: string): boolean {
  const { dependencies, devDependencies, workspaces } = manifestOf(workspace) ?? {}
  if (setUp === "npm install")
    return Boolean(workspaces) || Object.keys({ ...dependencies, ...devDependencies }).length > 0
  return !setUp.includes(".venv") || JSON.stringify(checks).includes(".venv")
}
