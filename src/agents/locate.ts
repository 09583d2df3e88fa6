import { existsSync } from "node:fs"
import { resolve } from "node:path"
import which from "which"
import { LoopError } from "../errors.js"
import { BUILTINS, NOT_LITERAL, simpleCommands } from "../process/shell-syntax.js"
import type { AgentNeeds } from "./agent.js"

export const INSTALL = {
  claude: "npm install -g @anthropic-ai/claude-code",
  codex: "npm install -g @openai/codex",
  gemini: "npm install -g @google/gemini-cli",
  opencode: "npm install -g opencode-ai",
  copilot: "npm install -g @github/copilot",
}

export function locate(program: string, env: NodeJS.ProcessEnv): string | undefined {
  return which.sync(program, { path: env.PATH ?? env.Path ?? "", nothrow: true }) ?? undefined
}

export function requireProgram(name: keyof typeof INSTALL, env: NodeJS.ProcessEnv): void {
  if (locate(name, env)) return
  throw new LoopError(
    "agent-missing",
    `The agent "${name}" is not on PATH.`,
    `Install it with \`${INSTALL[name]}\` and log in, or choose another agent.`,
  )
}

/** Refuses a shell command whose program is plainly not there. What only the shell can work out is left to it. */
export function requireCommand(command: string, { workspace, env }: AgentNeeds): void {
  const [first] = simpleCommands(command)
  const program = first?.within === "line" && !first.endsSubshell && !("PATH" in first.assignments) && first.words[0]
  if (!program || BUILTINS.has(program) || NOT_LITERAL.test(program)) return
  const isPath = /[\\/]/.test(program)
  if (isPath ? existsSync(resolve(workspace, program)) : locate(program, env)) return
  throw new LoopError(
    "agent-missing",
    `The agent's program "${program}" ${isPath ? `is not at ${resolve(workspace, program)}` : "is not on PATH"}.`,
    "Install it, or correct the agent's command.",
  )
}
