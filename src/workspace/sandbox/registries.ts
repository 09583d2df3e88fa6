// What package managers need of the user's credentials to install from a private registry, read from their settings.
import { existsSync } from "node:fs"
import { dirname, join } from "node:path"
import { tryReadText } from "../../state/files.js"
import { entriesOf } from "../scan.js"

const SETTINGS = [
  ...[".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", ".bunfig.toml", "pnpm-workspace.yaml", "requirements.txt"],
  ...["requirements-dev.txt", "Pipfile", "pip.conf", ".mvn/settings.xml", "nuget.config"],
  ...["NuGet.Config", "settings.gradle", "settings.gradle.kts"],
]
/** These name an index, but a variable in them belongs to some script, which may well publish. */
const MANIFESTS = ["pyproject.toml", "uv.toml"]
const MAX_SUBFOLDERS = 50
const USER_SETTINGS = [
  ...[".npmrc", ".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".config/pnpm/rc", ".m2/settings.xml", ".pip/pip.conf"],
  ...[
    ".config/pip/pip.conf",
    ".config/uv/uv.toml",
    ".config/go/env",
    ".nuget/NuGet/NuGet.Config",
    ".gradle/init.gradle",
  ],
]
const INDEX_VARIABLES = /^(GOPROXY|PIP_(EXTRA_)?INDEX_URL|UV_(DEFAULT_INDEX|INDEX|(EXTRA_)?INDEX_URL))$/
/** `${NAME}` and `$NAME`; Maven's `${env.NAME}`; NuGet's `%NAME%`; Gradle's `getenv("NAME")`. */
const REFERENCE = /\$\{?(?:env\.)?([A-Za-z_]\w*)|%([A-Za-z_]\w*)%|getenv\("(\w+)"\)/g
/** An address given as a package index, on its own line or the one after. */
const INDEX = /(?:index|proxy|\[\[(?:tool\.\w+\.)?source\]\])[^\n]*(?:\n[^\n[]*){0,2}/gi

/** What a project's own package managers are set to use. */
export interface RegistryNeeds {
  variables: string[]
  hosts: string[]
}

/**
 * From the settings in `workspace`, in the folders up to `top`, and in those directly below it.
 * `read` gives a file's text, or nothing for one that is not to be believed.
 */
export async function projectRegistryNeeds(
  top: string,
  workspace: string,
  read: (path: string) => string | undefined | Promise<string | undefined> = tryReadText,
): Promise<RegistryNeeds> {
  const above = new Set([workspace])
  for (const folder of above) if (folder !== top) above.add(dirname(folder))
  const below = entriesOf(workspace).flatMap(([name, entry]) => (entry.isDirectory() ? join(workspace, name) : []))
  const folders = [...above, ...below.slice(0, MAX_SUBFOLDERS)]
  const texts = (names: string[]): Promise<(string | undefined)[]> =>
    Promise.all(
      folders.flatMap((folder) => names.map((name) => join(folder, name)).filter(existsSync)).map((path) => read(path)),
    )
  const settings = await texts(SETTINGS)
  return { ...needsOf(settings), hosts: needsOf([...settings, ...(await texts(MANIFESTS))]).hosts }
}

export function userRegistryVariables(home: string, env: NodeJS.ProcessEnv): string[] {
  return userNeeds(home, env).variables
}

/** Cargo's logins, unless one is for a private registry: the one for crates.io serves only to publish. */
export function cargoLogins(home: string, env: NodeJS.ProcessEnv): string[] {
  const files = ["credentials.toml", "credentials"].map((name) => join(env.CARGO_HOME ?? join(home, ".cargo"), name))
  return files.filter((file) => !tryReadText(file)?.includes("registries"))
}

/** The entries of the user's `.netrc` that are for a package index, which is where pip, uv and Go look for a login. */
export function indexLogins(home: string, env: NodeJS.ProcessEnv, projectHosts: string[]): string {
  const netrc = tryReadText(env.NETRC || join(home, ".netrc"))
  if (!netrc) return ""
  const hosts = [...projectHosts, ...userNeeds(home, env).hosts]
  const entries = netrc.split(/(?<=^|\s)(?=(?:machine|default|macdef)\s)/)
  return entries.filter((entry) => hosts.includes(/^machine\s+([^\s:]+)/.exec(entry)?.[1] ?? "")).join("\n")
}

function userNeeds(home: string, env: NodeJS.ProcessEnv): RegistryNeeds {
  const named = [env.NPM_CONFIG_USERCONFIG, env.npm_config_userconfig, env.PIP_CONFIG_FILE].flatMap(
    (file) => file || [],
  )
  const files = [...USER_SETTINGS.map((name) => join(home, name)), ...named, "/etc/pip.conf"]
  const indexes = Object.keys(env).flatMap((name) => (INDEX_VARIABLES.test(name) ? `index ${env[name]}` : []))
  return needsOf([...files.map(tryReadText), ...indexes])
}

function needsOf(settings: (string | undefined)[]): RegistryNeeds {
  const texts = settings.flatMap((text) => text?.replace(/^[ \t]*[#;].*/gm, "") ?? [])
  const indexes = texts.flatMap((text) => text.match(INDEX) ?? []).join("\n")
  return {
    variables: Array.from(texts.join("\n").matchAll(REFERENCE), (match) => match[1] ?? match[2] ?? match[3] ?? ""),
    hosts: Array.from(indexes.matchAll(/\bhttps?:\/\/(?:[^\s/@]*@)?([\w.-]+)/g), (match) => match[1] ?? ""),
  }
}
