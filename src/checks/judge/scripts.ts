import { basename, isAbsolute, resolve } from "node:path"
import { LoopError } from "../../errors.js"
import { importedBy, isFile } from "../../plan/imports.js"
import type { AgentRef } from "../../plan/plan.js"
import { outerCommands } from "../../process/shell-syntax.js"
import { inTree } from "../../workspace/names.js"
import { treeTop } from "../../workspace/repository.js"

const INTERPRETER = /^(node|tsx|ts-node|bun|deno|npx|uv|env|exec|python[\d.]*|(ba|z|da)?sh|ruby|perl|php|\.|source)$/
const JUDGING_NAME = /judge|review|vote|verif|grade|audit|critic/i

/**
 * The scripts that make up a judge, which a worker could otherwise rewrite to vote for itself: the one that ends its
 * command, and so prints the vote, and any that is named for judging. Another may be the work, being tried.
 */
export function judgeScripts(agent: AgentRef | undefined, workspace: string): string[] {
  if (agent?.kind !== "command" && agent?.kind !== "acp") return []
  return commandScripts(agent.command, workspace, (script, isLast) => isLast || JUDGING_NAME.test(basename(script)))
}

/** The scripts that a command starts, of those that `counts` accepts, with the files that they import. */
export function commandScripts(
  command: string,
  folder: string,
  counts: (script: string, isLast: boolean) => boolean = () => true,
): string[] {
  const commands = outerCommands(command)
  let cwd = folder
  return commands.flatMap(({ words: [program = "", ...args] }, n) => {
    if (program === "cd") cwd = resolve(cwd, args[0] ?? "")
    const named = INTERPRETER.test(basename(program)) ? args : program.includes("/") ? [program] : []
    const script = named.map((word) => resolve(cwd, word)).find(isFile)
    return script && counts(script, n === commands.length - 1) ? [script, ...importedBy(script)] : []
  })
}

/** Refuses a judge whose script will not be there when it is asked, which would be found out only after paid work. */
export function verifyJudgeScript(agent: AgentRef | undefined, workspace: string): void {
  const [only, another] = agent?.kind === "command" ? outerCommands(agent.command) : []
  const [program = "", first = ""] = only?.words ?? []
  const script = INTERPRETER.test(basename(program)) ? first : program
  if (another || !/^[^-$~*`][^$*`]*\.([cm]?[jt]s|(ba)?sh|py|rb|pl)$/.test(script)) return
  if (script === program && !program.includes("/")) return
  const path = resolve(workspace, script)
  if (!isFile(path))
    throw new LoopError("agent-missing", `The judge's script ${path} is not there.`, "Correct the judge's command.")
  if (isAbsolute(script) || inTree(treeTop(workspace), path)) return
  throw new LoopError(
    "agent-missing",
    `A judge runs in a copy of the work tree, from which ${script} cannot be reached.`,
    `Give its whole path, ${path}.`,
  )
}
