import { join } from "node:path"
import { shell, shellQuote } from "../../process/run.js"
import type { AgentProgram, TurnRequest } from "../agent.js"
import { BEDROCK, cloudsIn, VERTEX } from "../clouds.js"
import { parseFields } from "../fields.js"
import { confinesItself, mayWrite } from "../permit.js"
import { homeOf, readSettings } from "../settings.js"

type ProgramSetup = Omit<AgentProgram, "file" | "args">

/** What in opencode's settings folder instructs it or runs code. */
const OPENCODE_INSTRUCTION_FILES = [
  ...["AGENTS.md", "config.json", "opencode.json", "opencode.jsonc"],
  ...["agent", "command", "mode", "plugin", "skill", "tool"].flatMap((name) => [name, `${name}s`]),
]

/** The protocol does not say where an agent keeps its state, or how to make it ask before it acts. */
export function acpProgram(command: string, request: TurnRequest, folder?: string): AgentProgram {
  if (isOpencode(command)) return { ...shell(command), ...opencode(request) }
  if (!/\bgemini\b/.test(command)) return { ...shell(command), uses: cloudsIn(request.env) }
  // Gemini CLI takes project settings from the folder it starts in, so a judge starts in its session's.
  const move = folder ? `cd ${process.platform === "win32" ? "/d " : ""}${shellQuote(folder)} && ` : ""
  return { ...shell(move + command), ...gemini(request) }
}

export function isOpencode(command: string): boolean {
  return /\bopencode\b/.test(command)
}

function opencode(request: TurnRequest): ProgramSetup {
  const { env, role, denyPush } = request
  const folder = (variable: string, ...usual: string[]): string =>
    join(env[variable] || join(homeOf(env), ...usual), "opencode")
  const settings = folder("XDG_CONFIG_HOME", ".config")
  const data = [folder("XDG_DATA_HOME", ".local", "share"), folder("XDG_STATE_HOME", ".local", "state")]
  // A request that we reject ends its turn, while a rule only fails the one call.
  const rules = {
    ...parseFields(env.OPENCODE_PERMISSION ?? ""),
    ...(denyPush && { bash: { "git push*": "deny", "git -* push*": "deny" } }),
    ...(confinesItself(request) && (mayWrite(request) ? { edit: "ask" } : { edit: "deny", bash: "deny" })),
  }
  const isolation = ["PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS"].map((part) => [
    `OPENCODE_DISABLE_${part}`,
    "1",
  ])
  const configs = [
    ...["opencode.json", "opencode.jsonc"].map((name) => join(settings, name)),
    env.OPENCODE_CONFIG ?? "",
  ]
  const serves = (provider: RegExp): boolean =>
    provider.test(`${request.model} ${env.OPENCODE_CONFIG_CONTENT}`) || mentions(configs, provider)
  return {
    uses: [...(serves(/amazon-bedrock/) ? BEDROCK : []), ...(serves(/google-vertex/) ? VERTEX : [])],
    env: { OPENCODE_PERMISSION: JSON.stringify(rules), ...(role === "verify" && Object.fromEntries(isolation)) },
    // It will not start unless it can write to its settings folder.
    state: {
      writable: [...data, folder("XDG_CACHE_HOME", ".cache"), settings],
      readOnly: OPENCODE_INSTRUCTION_FILES.map((name) => join(settings, name)),
    },
  }
}

function gemini({ env }: TurnRequest): ProgramSetup {
  const folder = join(env.GEMINI_CLI_HOME || homeOf(env), ".gemini")
  const instructionFiles = [
    "GEMINI.md",
    "settings.json",
    ".env",
    "agents",
    "commands",
    "extensions",
    "policies",
    "skills",
  ]
  return {
    state: { writable: [folder], readOnly: instructionFiles.map((name) => join(folder, name)) },
    hosts: ["generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"],
    uses: [...cloudsIn(env), ...(mentions([join(folder, "settings.json")], /"vertex-ai"/) ? VERTEX : [])],
  }
}

/** As text, since these files may hold comments. */
function mentions(files: string[], words: RegExp): boolean {
  return files.some((file) => readSettings(file, (source) => ({ found: words.test(source) })).found)
}
