// What belongs to each named agent program: the keys to its model, its login, and the conversations that it has saved.
import { join } from "node:path"

interface Account {
  keys: RegExp
  /** Its login and its conversations. The rest of its folder may hold the program itself, or the user's skills. */
  paths(home: string, env: NodeJS.ProcessEnv): string[]
}

const under = (folder: string, ...names: string[]): string[] => names.map((name) => join(folder, name))

const ACCOUNTS: Record<string, Account> = {
  claude: {
    keys: /^(ANTHROPIC_((FOUNDRY_)?API_KEY|AUTH_TOKEN|CUSTOM_HEADERS)|CLAUDE_CODE_OAUTH_\w*TOKEN|AWS_BEARER_TOKEN_BEDROCK)$/,
    paths: (home, env) => [
      ...under(env.CLAUDE_CONFIG_DIR || join(home, ".claude"), ".credentials.json", "projects"),
      join(env.CLAUDE_CONFIG_DIR || home, ".claude.json"),
    ],
  },
  codex: {
    keys: /^((CODEX|OPENAI)_API_KEY|CODEX_ACCESS_TOKEN|AWS_BEARER_TOKEN_BEDROCK)$/,
    paths: (home, env) => under(env.CODEX_HOME || join(home, ".codex"), "auth.json", "sessions"),
  },
  gemini: {
    keys: /^GEMINI_API_KEY$/,
    paths: (home, env) => under(join(env.GEMINI_CLI_HOME || home, ".gemini"), "oauth_creds.json", ".env", "tmp"),
  },
  opencode: {
    keys: /^((ANTHROPIC|OPENAI|GEMINI|GOOGLE_GENERATIVE_AI|OPENCODE|OPENROUTER)_API_KEY|ANTHROPIC_AUTH_TOKEN|AWS_BEARER_TOKEN_BEDROCK)$/,
    paths: (home, env) => [join(env.XDG_DATA_HOME || join(home, ".local/share"), "opencode")],
  },
  copilot: {
    keys: /^COPILOT_(GITHUB_TOKEN|PROVIDER_(API_KEY|BEARER_TOKEN|HEADERS))$/,
    paths: (home, env) => under(env.COPILOT_HOME || join(home, ".copilot"), "config.json", "session-state"),
  },
}

/**
 * What of these a program goes without. A check has none, and a named program only its own. Any other agent keeps all,
 * since it may be a script around any of them.
 */
export function othersAccounts(
  { reachesModel, program = "" }: { reachesModel?: boolean; program?: string },
  home: string,
  env: NodeJS.ProcessEnv,
): { paths: string[]; isKey(name: string): boolean } {
  const own = reachesModel && Object.hasOwn(ACCOUNTS, program) ? ACCOUNTS[program] : undefined
  const others = reachesModel && !own ? [] : Object.values(ACCOUNTS).filter((account) => account !== own)
  return {
    paths: others.flatMap(({ paths }) => paths(home, env)),
    isKey: (name) => !own?.keys.test(name) && others.some(({ keys }) => keys.test(name)),
  }
}
