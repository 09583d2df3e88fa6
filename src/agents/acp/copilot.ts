import { copyFileSync, mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs"
import { join, resolve } from "node:path"
import { confinesItself, mayWrite } from "../permit.js"
import { homeOf, hostOf } from "../settings.js"
import type { Profile } from "./profile.js"

/** What in its folder instructs it or runs code. It moves any settings that it finds in config.json to settings.json. */
const INSTRUCTION_FILES = [
  ...["config.json", "settings.json", "mcp-config.json", "lsp-config.json", "permissions-config.json"],
  ...["copilot-instructions.md", "instructions", "agents", "skills", "hooks", "extensions", "installed-plugins", "pkg"],
]
const REWRITTEN = ["config.json", "settings.json"]
const KEYS = ["COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_API_KEY", "COPILOT_PROVIDER_BEARER_TOKEN"]

export const COPILOT: Profile = {
  name: "Copilot CLI",
  login:
    "Run `copilot login` to log in, or set COPILOT_GITHUB_TOKEN. The sandbox hides the login of `gh` and Linux's keyring, and withholds GH_TOKEN and GITHUB_TOKEN unless the loop says so, as in `may use: GH_TOKEN`.",
  command: "copilot --acp",
  needsFlags: true,
  takesEffort: true,
  setup(request, judgeFolder) {
    const { env, model, effort, scratch, sandboxed, denyPush, permissions } = request
    const folder = resolve(env.COPILOT_HOME || join(homeOf(env), ".copilot"))
    // A request that we reject ends its turn, while a rule only fails the one call.
    const denied = [
      ...(denyPush ? ["shell(git push)"] : []),
      ...(confinesItself(request) && !mayWrite(request) ? ["write", "shell"] : []),
    ]
    return {
      args: [
        ...["--no-auto-update", "--no-ask-user", "--allow-all-paths", `--secret-env-vars=${KEYS}`],
        ...denied.map((tool) => `--deny-tool=${tool}`),
        // GitHub's own server acts as the user, outside the sandbox.
        ...(judgeFolder || permissions !== "bypass" ? ["--disable-builtin-mcps"] : []),
        ...(judgeFolder ? ["--no-custom-instructions"] : []),
        ...(model ? [`--model=${model}`] : []),
        ...(effort ? [`--reasoning-effort=${effort}`] : []),
      ],
      env: {
        ...(sandboxed && { COPILOT_HOME: turnsOwnFolder(folder, join(scratch, "home")) }),
        ...(confinesItself(request) && { COPILOT_ALLOW_ALL: undefined }),
        // It runs its own code from its cache, which the worker and the checks can write. A judge unpacks it afresh.
        ...(judgeFolder && { COPILOT_CACHE_HOME: join(scratch, "cache") }),
      },
      state: {
        writable: [folder, ...(judgeFolder ? [] : [cacheOf(env)])],
        readOnly: INSTRUCTION_FILES.map((name) => join(folder, name)),
      },
      hosts: serviceHosts(env),
    }
  },
  observe: async (request, stream) => (await import("./copilot-events.js")).observeCopilot(COPILOT, request, stream),
}

/**
 * It exits without a word if it cannot rewrite its settings, and a worker that could would steer the judges. So it gets
 * a folder with copies of those, and links to all the rest.
 */
function turnsOwnFolder(folder: string, own: string): string {
  mkdirSync(join(folder, "session-state"), { recursive: true, mode: 0o700 })
  rmSync(own, { recursive: true, force: true })
  mkdirSync(own, { mode: 0o700 })
  for (const name of readdirSync(folder).filter((each) => !each.endsWith(".lock"))) {
    const place = REWRITTEN.includes(name) ? copyFileSync : symlinkSync
    place(join(folder, name), join(own, name))
  }
  return own
}

function serviceHosts(env: NodeJS.ProcessEnv): string[] {
  if (env.COPILOT_PROVIDER_BASE_URL) return hostOf(env.COPILOT_PROVIDER_BASE_URL)
  const host = (env.COPILOT_GH_HOST || env.GH_HOST || "").replace(/^https:\/\/|\/$/g, "")
  // It asks GitHub's API whose token it has.
  return host.endsWith(".ghe.com") ? [host, `*.${host}`] : ["api.github.com", "*.githubcopilot.com"]
}

function cacheOf(env: NodeJS.ProcessEnv): string {
  if (env.COPILOT_CACHE_HOME) return env.COPILOT_CACHE_HOME
  if (process.platform === "darwin") return join(homeOf(env), "Library/Caches/copilot")
  return join(env.XDG_CACHE_HOME || join(homeOf(env), ".cache"), "copilot")
}
