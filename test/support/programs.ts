// The pinned agent programs of test/programs, set up so that they can reach nothing but a scripted model.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { delimiter, dirname, join, resolve } from "node:path"

const modules = resolve("test/programs/node_modules")
const PROGRAMS = {
  claude: join(modules, `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`),
  codex: join(modules, "@openai/codex/bin/codex.js"),
  gemini: join(modules, "@google/gemini-cli/bundle/gemini.js"),
  copilot: join(modules, `@github/copilot-${process.platform}-${process.arch}/copilot`),
  opencode: join(modules, "opencode-linux-x64/bin/opencode"),
}

/** Without usage statistics and updates, and with a key, Gemini CLI talks to its base URL alone. */
export const GEMINI_SETTINGS = {
  privacy: { usageStatisticsEnabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 1 },
  security: { auth: { selectedType: "gemini-api-key" } },
  model: { name: "gemini-2.5-pro" },
}

/** The ACP command, on the one platform for which opencode is pinned. */
export const OPENCODE = existsSync(PROGRAMS.opencode) ? "opencode acp" : undefined

/** A whole environment with a new home folder. Each program gets a path of its own on the model at `url`. */
export function programsEnv(url: string): Record<string, string> {
  // Beside the test file's own home folder: Codex objects to a home inside the temporary folder.
  const base = mkdtempSync(join(dirname(homedir()), "agents-"))
  const [home, bin] = [join(base, "home"), join(base, "bin")]
  for (const dir of [bin, ...[".claude", ".codex", ".gemini"].map((name) => join(home, name))])
    mkdirSync(dir, { recursive: true })
  writeFileSync(join(home, ".gemini/settings.json"), JSON.stringify(GEMINI_SETTINGS))
  for (const [name, file] of Object.entries(PROGRAMS)) symlinkSync(file, join(bin, name))
  writeFileSync(join(home, ".codex/config.toml"), codexConfig(`${url}/codex/v1`))
  return {
    ...process.env,
    PATH: bin + delimiter + process.env.PATH,
    HOME: home,
    SHELL: "/bin/bash",
    ANTHROPIC_BASE_URL: `${url}/claude`,
    ANTHROPIC_API_KEY: "dummy-key-for-tests",
    CLAUDE_CODE_MAX_RETRIES: "0",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    DISABLE_TELEMETRY: "1",
    DISABLE_ERROR_REPORTING: "1",
    SCRIPTED_MODEL_URL: url,
    SCRIPTED_MODEL_KEY: "dummy-key-for-tests",
    GOOGLE_GEMINI_BASE_URL: `${url}/gemini`,
    GEMINI_API_KEY: "dummy-key-for-tests",
    // Offline, Copilot CLI talks to its provider alone: no login, telemetry or update.
    COPILOT_OFFLINE: "true",
    COPILOT_AUTO_UPDATE: "false",
    COPILOT_PROVIDER_TYPE: "anthropic",
    COPILOT_PROVIDER_BASE_URL: `${url}/copilot`,
    COPILOT_PROVIDER_API_KEY: "dummy-key-for-tests",
    COPILOT_MODEL: "claude-sonnet-4-5",
    // It unpacks 235 MB there, so one folder serves a whole test file.
    COPILOT_CACHE_HOME: join(dirname(homedir()), "copilot-cache"),
    ...opencodeEnv(`${url}/opencode/v1`),
  }
}

/** Gives the programs back their own retries, which `programsEnv` switches off. */
export function withRetries(env: Record<string, string>) {
  const path = join(env.HOME, ".codex/config.toml")
  writeFileSync(path, readFileSync(path, "utf8").replace(/^\w+_max_retries = 0$/gm, ""))
  return { ...env, CLAUDE_CODE_MAX_RETRIES: "10" }
}

function codexConfig(baseUrl: string) {
  return `model_provider = "scripted"
web_search = "disabled"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
plugins = false
apps = false
daemon_auto_start = false
daemon_updates = false

[model_providers.scripted]
name = "scripted"
base_url = "${baseUrl}"
env_key = "SCRIPTED_MODEL_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`
}

function opencodeEnv(baseURL: string) {
  const off = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"]
  return {
    ...Object.fromEntries(off.map((feature) => [`OPENCODE_DISABLE_${feature}`, "1"])),
    OPENCODE_PURE: "1",
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      model: "anthropic/claude-sonnet-4-5",
      enabled_providers: ["anthropic"],
      provider: { anthropic: { options: { baseURL, apiKey: "dummy-key-for-tests" } } },
    }),
    npm_config_offline: "true",
  }
}
