import { childOf } from "../workspace/names.js"
import type { TreeFiles } from "./ecosystem.js"
import { nearestFile } from "./paths.js"

/** A line that would run a project's tests, the manifests that suggest it, and the source files that it is for. */
const TEST_LINES: [line: string, manifests: string[], sources: RegExp][] = [
  ["npm test", ["package.json"], /\.[cm]?[jt]sx?$/],
  ["python3 -m pytest", [], /\.py$/],
  ["go test ./...", ["go.mod", "go.work"], /\.go$/],
  ["cargo test --workspace", ["Cargo.toml"], /\.rs$/],
  ["mvn test", ["pom.xml"], /\.(java|kt)$/],
  ["gradle test", ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"], /\.(java|kt)$/],
  ["ctest", ["CMakeLists.txt"], /\.c(c|pp|xx)?$/],
]

/** The lines by which the project in `cwd` most likely runs its own tests, for a check that does not say. */
export function ownTestLines(files: TreeFiles, cwd: string): string[] {
  const paths = files.under(cwd)
  const lines = TEST_LINES.filter(
    ([, manifests, sources]) =>
      (manifests.length === 0 || nearestFile(files, cwd, ...manifests)) && paths.some((path) => sources.test(path)),
  ).map(([line]) => line)
  const target = /^(test|check) *:(?!=)/m.exec(files.text(childOf(cwd, "Makefile")) ?? "")?.[1]
  return target ? [...lines, `make ${target}`] : lines
}
