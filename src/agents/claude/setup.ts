import { join } from "node:path"
import { hashOf } from "../../plan/hash.js"
import type { AgentNeeds, AgentProgram, TurnRequest } from "../agent.js"
import { bedrockHosts, cloudsIn, vertexHosts } from "../clouds.js"
import { type Fields, fields, text } from "../fields.js"
import { confinesItself, mayWrite } from "../permit.js"
import { homeOf, hostOf, readSettings, upFrom } from "../settings.js"

/** What in Claude Code's folder instructs it or runs code. A worker that could write these could steer a judge. */
const INSTRUCTION_FILES = [
  ...["CLAUDE.md", "settings.json", "settings.local.json", ".claude.json", ".config.json"],
  ...["agents", "commands", "hooks", "local", "output-styles", "plugins", "rules", "skills", "workflows"],
]

export function claudeProgram(request: TurnRequest): AgentProgram {
  const { env, model, schema, usdLeft, role } = request
  const folder = folderOf(env)
  const settled = { ...env, ...fields(readJson(join(folder, "settings.json")).env) }
  return {
    file: "claude",
    args: [
      ...["-p", "--verbose", "--include-partial-messages"],
      ...["--input-format", "stream-json", "--output-format", "stream-json"],
      // Its bypass mode is refused to root. Answering its questions ourselves works for everyone.
      ...["--permission-mode", "acceptEdits", "--permission-prompt-tool", "stdio"],
      ...["--settings", JSON.stringify(settingsFor(request))],
      ...toolArgs(request),
      ...conversationArgs(request),
      ...(model ? [`--model=${model}`] : []),
      ...(schema ? ["--json-schema", JSON.stringify({ ...schema, $schema: undefined })] : []),
      // Its own count also covers subagents, and models that we cannot price.
      ...(usdLeft !== null && usdLeft > 0 && Number.isFinite(usdLeft) ? [`--max-budget-usd=${usdLeft}`] : []),
    ],
    env: {
      // Set inside a session of Claude Code, where it forbids another.
      CLAUDECODE: undefined,
      // With background tasks, its first result would not be its last.
      CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1",
      ...(role === "verify" && { CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1" }),
    },
    // It makes `plugins` for itself, so that must be there before it is made read-only.
    state: {
      writable: [folder, join(folder, "plugins")],
      readOnly: INSTRUCTION_FILES.map((name) => join(folder, name)),
    },
    hosts: serviceHosts(settled),
    uses: cloudsIn(settled),
  }
}

/** The MCP servers of the user and of the project. */
export function claudeServers({ env, workspace }: AgentNeeds): string[] {
  const user = readJson(join(env.CLAUDE_CONFIG_DIR || homeOf(env), ".claude.json"))
  const project = upFrom(workspace).flatMap((dir) => [fields(user.projects)[dir], readJson(join(dir, ".mcp.json"))])
  return [user, ...project].flatMap((scope) => Object.keys(fields(fields(scope).mcpServers)))
}

/** Whether its settings have it pay by the token, which they put before any subscription. */
export function paysByToken(env: NodeJS.ProcessEnv): boolean {
  const settings = readJson(join(folderOf(env), "settings.json"))
  const settled = { ...env, ...fields(settings.env) }
  const key = settled.ANTHROPIC_API_KEY || settings.apiKeyHelper
  return Boolean(key) || cloudsIn({ ...settled, GOOGLE_GENAI_USE_VERTEXAI: "" }).length > 0
}

/** Tells one login from another, and gives nothing of it away. */
export function loginId(env: NodeJS.ProcessEnv): string {
  const { oauthAccount } = readJson(join(env.CLAUDE_CONFIG_DIR || homeOf(env), ".claude.json"))
  const { accountUuid, organizationUuid } = fields(oauthAccount)
  return hashOf(env.CLAUDE_CODE_OAUTH_TOKEN || [folderOf(env), accountUuid, organizationUuid]).slice(0, 16)
}

function toolArgs(request: TurnRequest): string[] {
  // The user's own settings stay, since they may say how to reach the model.
  const isolation = ["--safe-mode", "--setting-sources", "user", "--strict-mcp-config"]
  if (request.role === "verify") return [...isolation, "--tools", "Read,Grep,Glob,Bash"]
  return confinesItself(request) && !mayWrite(request) ? ["--tools", "Read,Grep,Glob"] : []
}

function settingsFor(request: TurnRequest): object {
  const deny = [
    ...["AskUserQuestion", "EnterPlanMode", "ScheduleWakeup"],
    ...(mayWrite(request) ? [] : ["Edit", "Write", "NotebookEdit"]),
    ...(request.denyPush ? ["Bash(git push *)"] : []),
  ]
  const allow = request.servers.map((server) => `mcp__${server.replace(/[^\w-]/g, "_")}`)
  return {
    // Asking, whatever the user's rules allow, lets us see the other spellings of a push.
    permissions: { allow, deny, ask: request.denyPush ? ["Bash(git *)"] : [] },
    // This variable outranks the --effort flag, and here it outranks the user's own, wherever that is set.
    ...(request.effort && { env: { CLAUDE_CODE_EFFORT_LEVEL: request.effort } }),
    ...(request.servers.length > 0 && { enabledMcpjsonServers: request.servers }),
    // Inside our sandbox, Claude Code's own would fail every command without saying why.
    ...(!confinesItself(request) && { sandbox: { enabled: false } }),
  }
}

/** A turn that is not kept leaves no session for the user's own `claude --continue` to pick up. */
function conversationArgs({ conversation }: TurnRequest): string[] {
  if (!conversation) return ["--no-session-persistence"]
  // A recorded system prompt would name the folder of an earlier round.
  return ["--system-prompt-snapshot", "off", ...(conversation.id ? [`--resume=${conversation.id}`] : [])]
}

function serviceHosts(env: Fields): string[] {
  const named = Object.entries(env).flatMap(([key, url]) => (/^ANTHROPIC_\w*BASE_URL$/.test(key) ? hostOf(url) : []))
  if (named.length > 0) return named
  if (env.CLAUDE_CODE_USE_BEDROCK) return bedrockHosts(env)
  if (env.CLAUDE_CODE_USE_VERTEX) return vertexHosts(text(env.CLOUD_ML_REGION) || "us-east5")
  return ["api.anthropic.com", "platform.claude.com"]
}

function folderOf(env: NodeJS.ProcessEnv): string {
  return env.CLAUDE_CONFIG_DIR || join(homeOf(env), ".claude")
}

function readJson(path: string): Fields {
  return readSettings(path, JSON.parse)
}
