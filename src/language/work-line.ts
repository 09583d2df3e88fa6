import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { projectRoles } from "../bar/project-roles.js"
import { isMachineCheck } from "../plan/checks.js"
import { parseLoopText } from "./load.js"
import { partsOf } from "./parts.js"

/** The text of a new loop file, with a `the work:` line in its last loop that says what the evidence in `root` does. */
export async function withWorkLine(text: string, root: string, env: NodeJS.ProcessEnv): Promise<string> {
  const loop = [...partsOf(parseLoopText(text))].flatMap((part) => ("loop" in part ? part.loop : [])).at(-1)
  const workspace = resolve(root, loop?.workspace ?? "")
  if (!loop?.checks.some(isMachineCheck) || loop.work || !existsSync(workspace)) return text
  const { workGlobs } = await projectRoles(loop, workspace, env)
  // After the goal, whose text may go on in deeper lines.
  const goal = [...text.matchAll(/^([ \t]+)goal(?::| from).*\n(?:\1[ \t].*\n|[ \t]*\n)*/gim)].at(-1)
  if (!workGlobs || !goal) return text
  const end = goal.index + goal[0].length
  return `${text.slice(0, end)}${goal[1]}the work: ${workGlobs.join(", ")}\n${text.slice(end)}`
}
