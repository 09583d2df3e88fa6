import { existsSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { LoopError } from "../../errors.js"
import type { TurnRequest } from "../agent.js"
import { cloudsIn, VERTEX, vertexHosts } from "../clouds.js"
import { confinesItself, mayWrite } from "../permit.js"
import { homeOf, hostOf, settingsText } from "../settings.js"
import type { Profile } from "./profile.js"

/** What in its folder instructs it or runs code. */
const INSTRUCTION_FILES = [
  ...["GEMINI.md", "settings.json", "trustedFolders.json", ".env"],
  ...["agents", "commands", "extensions", "policies", "skills"],
]
/** For a key, and for a Google login with its renewal. */
const HOSTS = ["generativelanguage", "cloudcode-pa", "oauth2", "www"].map((name) => `${name}.googleapis.com`)
const SYSTEM_SETTINGS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: "/Library/Application Support/GeminiCli/settings.json",
  win32: "C:\\ProgramData\\gemini-cli\\settings.json",
}

/** It outranks the user's own rules, so that no command or edit goes ahead before we have been asked. */
const ALWAYS_ASK = `[[rule]]
toolName = ["run_shell_command", "write_file", "replace"]
decision = "ask_user"
priority = 999
`

export const GEMINI: Profile = {
  name: "Gemini CLI",
  login: "Start `gemini` and log in, or set GEMINI_API_KEY.",
  command: "gemini --acp",
  needsFlags: true,
  verify({ workspace }) {
    // Every tool call would fail, and be paid for.
    if (!/"|\.\.\./.test(workspace)) return
    const problem = `Gemini CLI's tools refuse a path with " or ... in it, such as ${workspace}.`
    throw new LoopError("agent-unsupported", problem, "Rename the folder, or choose another agent.")
  },
  setup(request, judgeFolder) {
    const { env, model, cwd, scratch } = request
    const folder = folderOf(env)
    const onVertex =
      cloudsIn({ GOOGLE_GENAI_USE_VERTEXAI: env.GOOGLE_GENAI_USE_VERTEXAI }).length > 0 ||
      settingsText(join(folder, "settings.json")).includes('"vertex-ai"')
    const named = [env.GOOGLE_GEMINI_BASE_URL, env.GOOGLE_VERTEX_BASE_URL].flatMap(hostOf)
    const policy = (request.denyPush || confinesItself(request)) && join(scratch, "policy.toml")
    if (policy) writeFileSync(policy, ALWAYS_ASK)
    if (judgeFolder) linkUsersVariables(judgeFolder, folder)
    return {
      args: [
        ...(model ? [`--model=${model}`] : []),
        ...(policy ? [`--admin-policy=${policy}`] : []),
        // Its file tools refuse any path outside its session's folder and these.
        ...(judgeFolder ? [`--include-directories=${cwd}`] : []),
      ],
      env: {
        // Only in a trusted folder does it load instructions, settings, hooks, skills and servers.
        GEMINI_CLI_TRUST_WORKSPACE: judgeFolder ? "false" : (env.GEMINI_CLI_TRUST_WORKSPACE ?? workersTrust(request)),
        // Its own sandbox is a container or a second Seatbelt profile, and neither starts inside ours.
        ...(request.sandboxed && { GEMINI_SANDBOX: "false" }),
        // Nobody is there to log in, so it is to say that it needs that, and open no browser.
        NO_BROWSER: "true",
        // Otherwise it starts a second copy of itself, only to have a larger heap.
        GEMINI_CLI_NO_RELAUNCH: "true",
        ...(!hasOwnTelemetry(env) && {
          GEMINI_TELEMETRY_ENABLED: "true",
          GEMINI_TELEMETRY_TARGET: "local",
          GEMINI_TELEMETRY_OUTFILE: callLog(request),
          GEMINI_TELEMETRY_LOG_PROMPTS: "false",
        }),
      },
      state: { writable: [folder], readOnly: INSTRUCTION_FILES.map((name) => join(folder, name)) },
      hosts: named.length > 0 ? named : onVertex ? vertexHosts(env.GOOGLE_CLOUD_LOCATION || "global") : HOSTS,
      uses: onVertex ? VERTEX : [],
    }
  },
  observe: async (request, stream) =>
    (await import("./gemini-calls.js")).observeGemini(GEMINI, request, stream, callLog(request)),
}

/** Its telemetry, written to this file and sent nowhere, is its only report of each call to the model. */
function callLog({ scratch }: TurnRequest): string {
  return join(scratch, "calls.log")
}

/** Telemetry that the user or their firm has set up is left to go where it goes. */
function hasOwnTelemetry(env: NodeJS.ProcessEnv): boolean {
  const system =
    env.GEMINI_CLI_SYSTEM_SETTINGS_PATH || SYSTEM_SETTINGS[process.platform] || "/etc/gemini-cli/settings.json"
  const enables = (file: string): boolean => /"telemetry"\s*:\s*\{[^}]*"enabled"\s*:\s*true/.test(settingsText(file))
  return (
    /^(true|1)$/i.test(env.GEMINI_TELEMETRY_ENABLED ?? "") ||
    [system, join(folderOf(env), "settings.json")].some(enables)
  )
}

/** A project's hooks could write, where nothing but the program itself keeps a worker from that. */
function workersTrust(request: TurnRequest): string {
  return String(mayWrite(request) || !confinesItself(request))
}

/**
 * In an untrusted folder it takes a key from the nearest `.env`, and not from `~/.gemini/.env`. Above a judge's folder
 * lies the temporary folder, where a worker could have left one.
 */
function linkUsersVariables(judgeFolder: string, folder: string): void {
  const own = [join(folder, ".env"), join(folder, "../.env")].find(existsSync)
  const link = join(judgeFolder, ".env")
  if (own && process.platform !== "win32") symlinkSync(own, link)
  else writeFileSync(link, own ? settingsText(own) : "", { mode: 0o600 })
}

function folderOf(env: NodeJS.ProcessEnv): string {
  return join(env.GEMINI_CLI_HOME || homeOf(env), ".gemini")
}
