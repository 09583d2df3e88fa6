import { createHash } from "node:crypto"
import { existsSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { delimiter, dirname, join } from "node:path"
import { LoopError } from "../api/basics.js"
import { pathKey, readEnvFile, stateHome } from "../api/host.js"
import type { AgentRef } from "../api/types.js"
import type { ScheduleEntry } from "./entries.js"

/** They say who the user is, where programs and settings are, and whether to go without a sandbox. None is a secret. */
const RECORDED = [
  "HOME",
  "USER",
  "LANG",
  "XDG_CONFIG_HOME",
  // opencode's login is there.
  "XDG_DATA_HOME",
  "CLAUDE_CONFIG_DIR",
  "CODEX_HOME",
  "GEMINI_CLI_HOME",
  "COPILOT_HOME",
  "UNTILMET_SANDBOX",
]

interface AgentKeys {
  /** Variables that decide how the agent reaches its model. */
  variables: RegExp
  /** The usual key, and the file that a login leaves. */
  key?: string
  login?(env: NodeJS.ProcessEnv): string
}

const ANY_AGENT: AgentKeys = { variables: /_(?:API_KEY|O?AUTH_TOKEN)$/ }
const AGENT_KEYS: Partial<Record<AgentRef["kind"], AgentKeys>> = {
  claude: {
    variables: /^(?:ANTHROPIC_(?:API_KEY|AUTH_TOKEN|BASE_URL)|CLAUDE_CODE_(?:OAUTH_TOKEN|USE_\w+))$/,
    key: "ANTHROPIC_API_KEY",
    login: (env) => join(env.CLAUDE_CONFIG_DIR || join(env.HOME ?? homedir(), ".claude"), ".credentials.json"),
  },
  codex: {
    variables: /^(?:CODEX_API_KEY|OPENAI_(?:API_KEY|BASE_URL))$/,
    key: "CODEX_API_KEY",
    login: (env) => join(env.CODEX_HOME || join(env.HOME ?? homedir(), ".codex"), "auth.json"),
  },
  gemini: {
    variables: /^(?:GEMINI_API_KEY|GOOGLE_(?:GEMINI_BASE_URL|GENAI_USE_VERTEXAI|CLOUD_(?:PROJECT|LOCATION)))$/,
    key: "GEMINI_API_KEY",
    // Its login may be in the keyring. The settings say which kind it has.
    login: (env) => join(env.GEMINI_CLI_HOME || (env.HOME ?? homedir()), ".gemini/settings.json"),
  },
  opencode: {
    variables: /^(?:ANTHROPIC|OPENAI|GEMINI|GOOGLE_GENERATIVE_AI|OPENROUTER|OPENCODE)_API_KEY$/,
  },
  copilot: {
    variables: /^COPILOT_(?:GITHUB_TOKEN|MODEL|PROVIDER_\w+)$/,
    key: "COPILOT_GITHUB_TOKEN",
    login: (env) => join(env.COPILOT_HOME || join(env.HOME ?? homedir(), ".copilot"), "config.json"),
  },
}

/** What `add` keeps of its own environment. */
export function recordEnvironment(env: NodeJS.ProcessEnv): Record<string, string> {
  const path = (env[pathKey(env)] ?? "").split(delimiter).filter(Boolean)
  const kept = RECORDED.flatMap((name) => (env[name] ? [[name, env[name]]] : []))
  // Version managers put Node on PATH through a link that lasts only as long as the shell.
  const PATH = [...new Set([...path, dirname(process.execPath)])].join(delimiter)
  return { ...Object.fromEntries(kept), [pathKey(env)]: PATH, UNTILMET_HOME: stateHome(env) }
}

/** What a tick adds to its scheduler's environment. The file is read each time, so a key can be changed in place. */
export function tickEnvironment({ env, envFile, envFileDigest }: ScheduleEntry): Record<string, string> {
  const values = envFile ? readEnvFile(envFile) : {}
  if (!envFileDigest || envFileDigest === digestOf(values)) return { ...env, ...values }
  // A worker that added NODE_OPTIONS or UNTILMET_SANDBOX would have the next tick run its code with no sandbox.
  throw new LoopError(
    "env-file-changed",
    `${envFile} is in the work tree, where a worker can write, and has changed since the schedule was added.`,
    "Look it over and move it out of the work tree, then remove the schedule and add it again.",
  )
}

export function digestOf(values: Record<string, string>): string {
  return createHash("sha256").update(JSON.stringify(values)).digest("hex")
}

/** The variables in `env` that the named programs among `agents` would use. */
export function agentVariables(agents: AgentRef["kind"][], env: NodeJS.ProcessEnv): Record<string, string> {
  const wanted = (name: string): boolean => agents.some((kind) => AGENT_KEYS[kind]?.variables.test(name))
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => (value && wanted(name) ? [[name, value]] : [])),
  )
}

/** Warns of each agent that has a way to its model in this shell and none in a tick. A login is never opened. */
export function keyWarnings(
  agents: AgentRef["kind"][],
  shell: NodeJS.ProcessEnv,
  tick: NodeJS.ProcessEnv,
  { logins }: { logins: boolean },
): string[] {
  const warnings = agents.flatMap((kind) => {
    const { variables, key, login } = AGENT_KEYS[kind] ?? ANY_AGENT
    const set = (env: NodeJS.ProcessEnv): string[] =>
      Object.keys(env).filter((name) => variables.test(name) && env[name])
    const lost = set(shell).filter((name) => !tick[name])
    if (lost.length > 0)
      return `A tick will not have ${lost.join(" or ")}, which this shell has. If the agent needs it, pass it with --env-file.`
    // On macOS a login is in the keychain.
    const loggedIn = logins && login && (process.platform === "darwin" || existsSync(login(tick)))
    if (!key || loggedIn || set(tick).some((name) => !name.endsWith("_URL"))) return []
    return `A tick will have no key or login for ${kind}. Pass ${key} with --env-file${logins ? ", or log in" : ""}.`
  })
  return [...new Set(warnings)]
}

export function envFileWarnings({ envFile, envFileDigest }: ScheduleEntry): string[] {
  const open = envFile && process.platform !== "win32" && (statSync(envFile).mode & 0o077) !== 0
  return [
    ...(open ? [`Other users can read ${envFile}. Run \`chmod 600\` on it.`] : []),
    ...(envFileDigest ? [`${envFile} is in the work tree, so ticks stop if it changes. Move it out.`] : []),
  ]
}
