// From an agent's command to the program that is started.
import { basename } from "node:path"
import { shell, shellQuote } from "../../process/run.js"
import { simpleCommands } from "../../process/shell-syntax.js"
import type { AgentProgram, TurnRequest } from "../agent.js"
import { cloudsIn } from "../clouds.js"
import type { Vendor } from "../trouble.js"
import { COPILOT } from "./copilot.js"
import { GEMINI } from "./gemini.js"
import { OPENCODE } from "./opencode.js"
import type { Profile } from "./profile.js"

/** A command, with what is known of its program. */
export interface AcpAgent extends Vendor {
  command: string
  profile?: Profile
  /** The profile's flags can be added: the command is the program itself, and no script or pipeline around it. */
  takesFlags: boolean
}

export const PROFILES = { opencode: OPENCODE, gemini: GEMINI, copilot: COPILOT }

export function acpAgent(command: string): AcpAgent {
  const [program, profile] = Object.entries(PROFILES).find(([name]) => new RegExp(`\\b${name}\\b`).test(command)) ?? []
  const [first, second] = simpleCommands(command)
  const isBare = !second && first?.pipeline === command.trim() && basename(first.words[0] ?? "") === program
  return {
    name: profile?.command === command ? profile.name : `The agent "${command}"`,
    login: profile?.login ?? "Start it by hand and log in.",
    command: command.trim(),
    profile,
    takesFlags: isBare && profile?.needsFlags === true,
  }
}

export function acpProgram(agent: AcpAgent, request: TurnRequest, folder?: string): AgentProgram {
  const { command, profile, takesFlags } = agent
  if (!profile) return { ...shell(command), uses: cloudsIn(request.env) }
  const { args = [], ...setup } = profile.setup(request, folder)
  // These take project settings from the folder that they start in, so a judge starts in its session's.
  const move =
    folder && profile.needsFlags ? `cd ${process.platform === "win32" ? "/d " : ""}${shellQuote(folder)} && ` : ""
  return { ...shell([move + command, ...(takesFlags ? args.map(shellQuote) : [])].join(" ")), ...setup }
}
