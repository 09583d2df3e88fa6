// What a file or folder is, told by its name.
import { existsSync } from "node:fs"
import { baseName, parentOf } from "./names.js"

/** `packages` and `virtualenv` are installed and needed to run; a `cache` is rebuilt by the tool that wrote it. */
export type Generated = "packages" | "virtualenv" | "cache"

const CACHE =
  /^(__pycache__|\.(pytest|mypy|ruff)_cache|\.(tox|nox|hypothesis|nyc_output|turbo|parcel-cache|gradle|next))$/

const BUILD_FOLDER =
  /^([._]?(build|dist|out|output|cache|site)|(cmake-)?build-.+|target|bin|obj|coverage|htmlcov|test-results|playwright-report|storybook-static|vendor|_?deps|Pods|Carthage|DerivedData|bower_components|jspm_packages|.+\.egg-info|dist-newstyle|\.?zig-(cache|out)|\.(yarn|pnpm-store|nuxt|svelte-kit|angular|astro|vite|docusaurus|expo|dart_tool|terraform|stack-work|eggs|bundle|pixi))$/

const CODE =
  /\.([cm]?[jt]sx?|vue|svelte|pyi?|go|rs|rb|php|java|kts?|scala|swift|cs|[ch](pp|xx)?|cc|exs?|lua|pl|sql|(ba|z)?sh)$/

/** The forms that the names of settings and manifests take, whatever the tool. */
const CONFIGURATION = new RegExp(
  `(^|/)(${[
    String.raw`([\w.-]*[.-]|\w\w)?(config|conf|setup|workspace)([.-][\w.-]+)?\.([cm]?[jt]s|jsonc?|ya?ml)`,
    String.raw`\.(?!git)[\w-]+((rc|ignore)(\.\w+)*|\.(ya?ml|toml))`,
    String.raw`[\w.-]+\.(toml|ini|cfg|mk|gradle(\.kts)?)|(GNUm|M|m)akefile`,
    String.raw`package\.json|conftest\.py|\w+customize\.py|go\.(mod|work)|pom\.xml`,
  ].join("|")})$`,
)

const INSTRUCTIONS =
  /^(.*?\/)??((AGENTS?|CLAUDE|GEMINI|QWEN|CRUSH|CONVENTIONS|copilot-instructions)(\.\w+)?\.md|opencode\.jsonc?|\.mcp\.json|\.aider\.conf\.yml|\.(cursor|windsurf|cline)rules|\.goosehints|\.(agents|claude|codex|cursor|gemini|opencode|qwen|windsurf))(?=\/|$)/

/** The file or folder, `path` or one above it, from which agent programs load instructions, hooks or servers unasked. */
export function instructionsAt(path: string): string | undefined {
  return INSTRUCTIONS.exec(path)?.[0]
}

/** Folders that tools fill. They are left out of the tree even where nothing ignores them, unless they are tracked. */
export function generatedKind(top: string, folder: string): Generated | undefined {
  const name = baseName(folder)
  if (name === "node_modules") return "packages"
  if (CACHE.test(name)) return "cache"
  if (/env/i.test(name) && existsSync(`${top}/${folder}/pyvenv.cfg`)) return "virtualenv"
  if (name !== "target") return undefined
  const marks = [`${folder}/CACHEDIR.TAG`, `${parentOf(folder)}/Cargo.toml`, `${parentOf(folder)}/pom.xml`]
  return marks.some((mark) => existsSync(`${top}/${mark}`)) ? "cache" : undefined
}

/** An ignored folder that a build or a package manager most likely fills. Unlike `generatedKind`, this is a guess. */
export function isBuildFolder(folder: string, namesInIt: string[]): boolean {
  const marks = ["CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg", "conda-meta"]
  return BUILD_FOLDER.test(baseName(folder)) || marks.some((mark) => namesInIt.includes(mark))
}

/** For an ignored path in a build's folder that is not itself ignored, as one with a `.gitkeep` is not. */
export function liesInBuildFolder(path: string): boolean {
  return /(^|\/)(dist|build|out|target|obj|coverage|vendor|cache)\//.test(path)
}

/** What a compiler leaves beside its sources. */
export function isBuiltFile(path: string): boolean {
  return /\.(o|lo|pyc|pyo|class|beam|hi|gcda|gcno|tsbuildinfo|[cm]?js\.map)$/.test(path)
}

/** An ignored file that programs write as they run, and that nobody misses. */
export function isDisposable(path: string): boolean {
  return /\.(log|pid|tmp|swp|so|dylib|dll|exe|a|db-shm|sqlite3?-shm)$|(^|\/)(\.DS_Store|\.\w+cache|(\.?coverage|junit)[^/]*)$/.test(
    path,
  )
}

/** Settings, keys and databases, which are the user's wherever they lie. */
export function isLocalData(path: string): boolean {
  return /(^|\/)\.env(\.[^/]+)?$|\.(env|pem|key|p12|tfstate|(db|sqlite3?|duckdb)(-wal)?)$/.test(path)
}

export function isCode(path: string): boolean {
  return CODE.test(path)
}

/** A guess at whether some tool reads this file unasked, for where no roles are at hand, as in a red round. */
export function isConfiguration(path: string): boolean {
  return CONFIGURATION.test(path)
}
