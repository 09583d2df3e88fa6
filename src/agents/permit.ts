// Nobody is there to ask, so an agent's requests for permission are answered from the turn's settings.
import { resolve } from "node:path"
import { simpleCommands } from "../process/shell-syntax.js"
import { liesIn } from "../workspace/names.js"
import { realPath } from "../workspace/repository.js"
import type { TurnRequest } from "./agent.js"

export type ToolAction =
  { kind: "read" } | { kind: "edit"; paths: string[] } | { kind: "execute"; command: string } | { kind: "other" }

const GIT_OPTIONS_WITH_VALUE = new Set(["-C", "-c", "--git-dir", "--work-tree", "--namespace"])

/** Why the agent may not do this, if it may not. */
export function refusal(request: TurnRequest, action: ToolAction): string | undefined {
  if (action.kind === "execute" && request.denyPush && pushes(action.command)) return "This loop does not allow a push."
  if (action.kind === "read" || !confinesItself(request)) return undefined
  if (!mayWrite(request)) return "This turn is read-only."
  if (action.kind !== "edit") return undefined
  if (action.paths.length === 0) return "An edit must say which files it changes."
  const inside = (path: string): boolean =>
    [request.cwd, request.scratch].some((folder) => liesIn(realPath(resolve(request.cwd, path)), realPath(folder)))
  return action.paths.every(inside) ? undefined : "Only files in the work tree may be changed."
}

/** Whether it falls to the program's own means to enforce the permissions. */
export function confinesItself({ sandboxed, permissions }: TurnRequest): boolean {
  return !sandboxed && permissions !== "bypass"
}

/** A judge's folder is disposable, so it may build there whatever its permissions. */
export function mayWrite({ role, permissions }: TurnRequest): boolean {
  return role === "verify" || permissions !== "read"
}

function pushes(command: string): boolean {
  const lines = new Set([command])
  for (const line of lines) {
    for (const { words, redirections, assignments } of simpleCommands(line)) {
      if (runsGitPush(words)) return true
      // Any quoted text may be run in its turn, as by `sh -c` or `ssh`, or from inside another language's brackets.
      const texts = [...words, ...redirections, ...Object.values(assignments)].filter((text) => /\spush/.test(text))
      for (const text of texts) lines.add(text).add(text.replace(/[()'"`]/g, " "))
    }
  }
  return false
}

function runsGitPush(words: string[]): boolean {
  let inGit = false
  for (let at = 0; at < words.length; at++) {
    const word = words[at] ?? ""
    if (inGit && word === "push") return true
    if (inGit && GIT_OPTIONS_WITH_VALUE.has(word)) at++
    else inGit = /(?:^|[\\/])git(?:\.exe)?$/.test(word) || (inGit && word.startsWith("-"))
  }
  return false
}
