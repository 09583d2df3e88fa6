import { join } from "node:path"
import { BEDROCK, bedrockHosts, VERTEX, vertexHosts } from "../clouds.js"
import { parseFields } from "../fields.js"
import { confinesItself, mayWrite } from "../permit.js"
import { homeOf, hostOf, settingsText } from "../settings.js"
import { resetTimeIn, troubleOf } from "../trouble.js"
import type { Observer, Profile } from "./profile.js"

/** What in its settings folder instructs it or runs code. */
const INSTRUCTION_FILES = [
  ...["AGENTS.md", "config.json", "opencode.json", "opencode.jsonc"],
  ...["agent", "command", "mode", "plugin", "skill", "tool"].flatMap((name) => [name, `${name}s`]),
]

/** The hosts of its usual providers, with those that renew their logins. */
const PROVIDER_HOSTS: Record<string, string[]> = {
  anthropic: ["api.anthropic.com"],
  openai: ["api.openai.com", "auth.openai.com", "chatgpt.com"],
  google: ["generativelanguage.googleapis.com"],
  "github-copilot": ["*.githubcopilot.com"],
  openrouter: ["openrouter.ai"],
  opencode: ["opencode.ai"],
}

export const OPENCODE: Profile = {
  name: "opencode",
  login: "Run `opencode auth login` to log in, or set your provider's key.",
  command: "opencode acp",
  setup(request) {
    const { env, role, denyPush, model } = request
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
    // The project's own settings are left out, since a worker could name any host there.
    const files = [env.OPENCODE_CONFIG ?? "", join(settings, "opencode.jsonc"), join(settings, "opencode.json")]
    const config = [env.OPENCODE_CONFIG_CONTENT ?? "", ...files.map(settingsText)].join("\n")
    const serves = (provider: string): boolean => `${model} ${config}`.includes(provider)
    return {
      uses: [...(serves("amazon-bedrock") ? BEDROCK : []), ...(serves("google-vertex") ? VERTEX : [])],
      hosts: serviceHosts(model, config, env),
      env: {
        OPENCODE_PERMISSION: JSON.stringify(rules),
        OPENCODE_PRINT_LOGS: "1",
        OPENCODE_LOG_LEVEL: "ERROR",
        ...(role === "verify" && Object.fromEntries(isolation)),
      },
      // It will not start unless it can write to its settings folder.
      state: {
        writable: [...data, folder("XDG_CACHE_HOME", ".cache"), settings],
        readOnly: INSTRUCTION_FILES.map((name) => join(settings, name)),
      },
    }
  },
  // At a usage limit it sleeps for as long as the service asks, days if need be, and only its log tells of that.
  async observe({ emit }) {
    const observer: Observer = {
      stray(printed) {
        const [, said] = /message="stream error".* small=false .*error\.error="(?:\w+: )?(.*)"/.exec(printed) ?? []
        if (!said || !/usage limit|quota/i.test(said)) return
        const [trouble, resetsAt] = [troubleOf(OPENCODE, "usage-limit", said), resetTimeIn(said)]
        if (resetsAt) observer.trouble = { ...trouble, resetsAt }
        else emit({ type: "warning", message: `${trouble.message} It may wait for that itself.` })
      },
    }
    return observer
  },
}

/** With no model named anywhere it takes the one last used, which may be any provider's. */
function serviceHosts(model: string | undefined, config: string, env: NodeJS.ProcessEnv): string[] {
  const provider = (model ?? /"model"\s*:\s*"([^"]+)"/.exec(config)?.[1])?.split("/")[0]
  const own = [...config.matchAll(/"baseURL"\s*:\s*"([^"]+)"/g)].flatMap(([, url = ""]) =>
    hostOf(url.replace(/\{env:(\w+)\}/g, (_, name: string) => env[name] ?? "")),
  )
  if (!provider) return [...own, ...Object.values(PROVIDER_HOSTS).flat()]
  if (provider === "amazon-bedrock") return [...own, ...bedrockHosts(env)]
  if (provider.startsWith("google-vertex"))
    return [...own, ...vertexHosts(env.GOOGLE_CLOUD_LOCATION || env.VERTEX_LOCATION || "global")]
  return [...own, ...(Object.hasOwn(PROVIDER_HOSTS, provider) ? (PROVIDER_HOSTS[provider] ?? []) : [])]
}
