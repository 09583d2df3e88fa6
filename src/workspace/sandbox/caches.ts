import { existsSync } from "node:fs"
import { delimiter, isAbsolute, join } from "node:path"

const CACHE_VARIABLES = [
  "XDG_CACHE_HOME",
  "npm_config_cache",
  "NPM_CONFIG_CACHE",
  "npm_config_store_dir",
  "YARN_CACHE_FOLDER",
  "COREPACK_HOME",
  "BUN_INSTALL_CACHE_DIR",
  "DENO_DIR",
  "PIP_CACHE_DIR",
  "UV_CACHE_DIR",
  "POETRY_CACHE_DIR",
  "GOCACHE",
  "GOMODCACHE",
  "CARGO_TARGET_DIR",
  "CCACHE_DIR",
  "SCCACHE_DIR",
]

/**
 * Where package managers and compilers keep downloads and build products; never their programs or settings.
 * A missing one is listed only if its tool is installed, as it has to be made before the sandbox can open it up.
 */
export function cacheFolders(home: string, env: NodeJS.ProcessEnv): string[] {
  const mac = process.platform === "darwin"
  const cargo = env.CARGO_HOME ?? join(home, ".cargo")
  const gradle = env.GRADLE_USER_HOME ?? join(home, ".gradle")
  const data = env.XDG_DATA_HOME ?? join(home, mac ? "Library" : ".local/share")
  const byTool: Record<string, string[]> = {
    npm: [join(home, ".npm")],
    pnpm: [join(env.PNPM_HOME ?? join(data, "pnpm"), "store")],
    yarn: [join(home, ".yarn/berry")],
    bun: [join(home, ".bun/install/cache")],
    go: [join(env.GOPATH?.split(delimiter)[0] || join(home, "go"), "pkg")],
    cargo: [join(cargo, "registry"), join(cargo, "git")],
    mvn: ["repository", "wrapper"].map((name) => join(home, ".m2", name)),
    gradle: ["caches", "wrapper", "daemon", "native", "workers", "notifications", ".tmp"].map((name) =>
      join(gradle, name),
    ),
    dotnet: [join(home, ".nuget/packages")],
  }
  const path = env.PATH?.split(delimiter) ?? []
  // A project's own `mvnw` or `gradlew` puts nothing on PATH.
  const wrapped: Record<string, string> = { mvn: join(home, ".m2"), gradle }
  const installed = (tool: string): boolean =>
    path.some((dir) => existsSync(join(dir, tool))) || existsSync(wrapped[tool] ?? "")
  return [
    join(home, ".cache"),
    ...(mac ? [join(home, "Library/Caches")] : []),
    ...CACHE_VARIABLES.map((name) => env[name] ?? ""),
    ...Object.entries(byTool).flatMap(([tool, folders]) => (installed(tool) ? folders : folders.filter(existsSync))),
    ...[".package-cache", ".package-cache-mutate", ".global-cache"].map((name) => join(cargo, name)).filter(existsSync),
  ].filter((folder) => isAbsolute(folder))
}
