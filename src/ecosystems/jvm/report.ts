// The JUnit XML files of Maven's Surefire and Failsafe, and of Gradle. Neither prints the name of a test that passes.
import { makefileOf, nearest, scriptOf } from "../../workspace/project.js"
import { addJUnit } from "../junit.js"
import { type ReportSearch, type RunScript, watchReportFiles } from "../report-files.js"
import type { TestTally } from "../tally.js"

const BUILD_FILES = ["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]
const SEARCH: ReportSearch = {
  base: ".",
  depth: 100,
  matches: String.raw`/((surefire|failsafe|test)-reports|test-results(/[^/]+){1,3})/[^/]*TEST-[^/]*\.xml$`,
  // Sources, and the copies of their resources, may hold reports as test data.
  skips: String.raw`/(\.[^/]+|node_modules|src/(main|test)|(test-)?classes|resources|target/its?)$`,
  // Gradle does not run a test task whose inputs and outputs are as it left them, and would then write no report.
  outdates: "/build/test-results/",
}

/** Whether Maven or Gradle could be behind the command. */
export function mayWriteJUnitFiles(command: string, cwd: string): boolean {
  const lines = [command, scriptOf(cwd, "test"), makefileOf(cwd)].join("\n")
  return /\b(mvn[wd]?|gradlew?)\b/.test(lines) || nearest(cwd, ...BUILD_FILES) !== undefined
}

/** To be called before the command. What it gives tallies the reports that have been written since, and no older one. */
export async function watchJUnitFiles(run: RunScript, tally: TestTally): Promise<() => Promise<void>> {
  const written = await watchReportFiles(run, [SEARCH])
  return async () => {
    for (const { changed, text = "" } of (await written()) ?? [])
      if (changed && addJUnit(tally, text)) tally.endedEarly()
  }
}
