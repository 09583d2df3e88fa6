import { join } from "node:path"
import { parse } from "smol-toml"
import type { AgentNeeds, AgentProgram, TurnRequest } from "../agent.js"
import { BEDROCK } from "../clouds.js"
import { type Fields, fields, text } from "../fields.js"
import { confinesItself, mayWrite } from "../permit.js"
import { homeOf, hostOf, readSettings, upFrom } from "../settings.js"

export type SandboxMode = "read-only" | "workspace-write" | "danger-full-access"

/** What in Codex's folder instructs it or runs code. A worker that could write these could steer a judge. */
const INSTRUCTION_FILES = [
  ...["AGENTS.md", "AGENTS.override.md", "config.toml", "hooks.json", ".env"],
  ...["agents", "hooks", "memories", "packages", "plugins", "prompts", "rules", "skills"],
]

/** Its app server, unlike `codex exec`, reports each step's tokens, the model's name and errors by kind. */
export function codexProgram(request: TurnRequest): AgentProgram {
  const folder = folderOf(request.env)
  const config = readConfig(folder)
  const overrides = [
    "features.unbounded_connection_retries=false",
    // With a goal of its own it would start further turns by itself.
    "features.goals=false",
    // Its connectors act on the user's accounts, from outside any sandbox.
    ...(request.role === "execute" && request.permissions === "bypass" ? [] : ["features.apps=false"]),
    ...keyProvider(config, request.env),
    ...(request.role === "verify" ? isolation(request.cwd) : []),
  ]
  const named = hostOf(providerOf(config).base_url ?? config.openai_base_url)
  return {
    file: "codex",
    args: ["app-server", ...overrides.flatMap((override) => ["-c", override])],
    // It makes `skills` for itself, so that must be there before it is made read-only.
    state: {
      writable: [folder, join(folder, "skills")],
      readOnly: INSTRUCTION_FILES.map((name) => join(folder, name)),
    },
    hosts: named.length > 0 ? named : ["api.openai.com", "chatgpt.com", "auth.openai.com"],
    uses: [
      ...codexKeys(request.env),
      ...(config.model_provider === "amazon-bedrock" ? BEDROCK : []),
      // The system's keyring is reached through the session's bus.
      ...(/keyring|auto/.test(text(config.cli_auth_credentials_store)) ? [`/run/user/${process.getuid?.()}/bus`] : []),
    ],
  }
}

export function codexKeys(env: NodeJS.ProcessEnv): string[] {
  const { env_key, env_http_headers } = providerOf(readConfig(folderOf(env)))
  return [env_key, ...Object.values(fields(env_http_headers))].flatMap((name) => text(name) || [])
}

/** Whether its settings send it to a provider that takes no ChatGPT login. */
export function paysByKey(env: NodeJS.ProcessEnv): boolean {
  const config = readConfig(folderOf(env))
  if ((config.model_provider ?? "openai") === "openai") return Boolean(env.CODEX_API_KEY)
  return providerOf(config).requires_openai_auth !== true
}

/** The MCP servers of the user and of the project. */
export function codexServers({ env, workspace }: AgentNeeds): string[] {
  const folders = [folderOf(env), ...upFrom(workspace).map((dir) => join(dir, ".codex"))]
  return folders.flatMap((folder) => Object.keys(fields(readConfig(folder).mcp_servers)))
}

export function sandboxMode(request: TurnRequest): SandboxMode {
  if (!confinesItself(request)) return "danger-full-access"
  return mayWrite(request) ? "workspace-write" : "read-only"
}

/** The settings of a thread, new or resumed. `config` is what Codex has loaded. */
export function threadSettings(request: TurnRequest, sandbox: SandboxMode, config: Fields): Fields {
  const { model, denyPush } = request
  const servers = serverSettings(request, fields(config.mcp_servers))
  return {
    model,
    sandbox,
    // Having it ask is the only way to refuse one command. But what is approved runs outside its own sandbox, so
    // there a push is stopped by keeping the network off.
    approvalPolicy: denyPush && sandbox === "danger-full-access" ? "untrusted" : "never",
    approvalsReviewer: "user",
    config: {
      "sandbox_workspace_write.network_access": !denyPush,
      ...(servers.length > 0 && { mcp_servers: Object.fromEntries(servers) }),
    },
  }
}

/**
 * With its own sandbox off, Codex calls any server's tools unasked, and a server can act outside ours. So a judge gets
 * none, and a worker those that the loop names or that the user has approved for good.
 */
function serverSettings({ servers, role, permissions }: TurnRequest, loaded: Fields): [string, Fields][] {
  const isAllowed = (name: string): boolean =>
    role === "execute" && (permissions === "bypass" || fields(loaded[name]).default_tools_approval_mode === "approve")
  const others = Object.keys(loaded).filter((name) => !servers.includes(name) && !isAllowed(name))
  const wanted = { enabled: true, required: true, default_tools_approval_mode: "approve" }
  return [
    ...others.map((name): [string, Fields] => [name, { enabled: false }]),
    ...servers.map((name): [string, Fields] => [name, wanted]),
  ]
}

/** A folder that is not trusted gives no settings, hooks, rules or servers. Instructions and skills need more. */
function isolation(cwd: string): string[] {
  const distrusted = upFrom(cwd).map((dir) => `${JSON.stringify(dir)}={trust_level="untrusted"}`)
  return [
    `projects={${distrusted.join(",")}}`,
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "features.memories=false",
  ]
}

/** `codex exec` takes its key from CODEX_API_KEY. The app server does so only for a provider that names it. */
function keyProvider(config: Fields, env: NodeJS.ProcessEnv): string[] {
  if (!env.CODEX_API_KEY || (config.model_provider ?? "openai") !== "openai") return []
  const url = JSON.stringify(text(config.openai_base_url) || "https://api.openai.com/v1")
  return [
    'model_provider="openai-key"',
    `model_providers.openai-key={name="OpenAI",base_url=${url},env_key="CODEX_API_KEY",wire_api="responses"}`,
  ]
}

function providerOf(config: Fields): Fields {
  return fields(fields(config.model_providers)[text(config.model_provider)])
}

function folderOf(env: NodeJS.ProcessEnv): string {
  return env.CODEX_HOME || join(homeOf(env), ".codex")
}

function readConfig(folder: string): Fields {
  return readSettings(join(folder, "config.toml"), parse)
}
