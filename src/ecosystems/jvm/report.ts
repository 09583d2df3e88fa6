// The JUnit XML files of Maven's Surefire and Failsafe, and of Gradle. Neither prints the name of a test that passes.
import { parseObject } from "../../state/files.js"
import { makefileOf, nearest, scriptOf } from "../../workspace/project.js"
import type { TestResult, TestTally } from "../tally.js"
import { REPORT_FILES_SOURCE } from "./report-files.js"

const BUILD_FILES = ["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"]
/** An object or lambda with no toString, in a parameterized test's name, is printed with an address that varies. */
const ADDRESS = /(\$\$Lambda[$\d]*\/(0x)?[\da-f]+)?@[\da-f]{4,8}\b/g

/** Runs a Node script where the check runs. Gives the lines that it printed, or undefined if it failed. */
export type RunScript = (source: string, input: string) => Promise<string[] | undefined>

interface ReportedSuite {
  testsuite?: ReportedSuite[]
  testcase?: { "@_name"?: string; "@_classname"?: string; failure?: unknown; error?: unknown; skipped?: unknown }[]
}

/** Whether Maven or Gradle could be behind the command. */
export function mayWriteJUnitFiles(command: string, cwd: string): boolean {
  const lines = [command, scriptOf(cwd, "test"), makefileOf(cwd)].join("\n")
  return /\b(mvn[wd]?|gradlew?)\b/.test(lines) || nearest(cwd, ...BUILD_FILES) !== undefined
}

/** To be called before the command. What it gives tallies the reports that have been written since, and no older one. */
export async function watchJUnitFiles(run: RunScript, tally: TestTally): Promise<() => Promise<void>> {
  const stamps = (await run(REPORT_FILES_SOURCE, ""))?.[0]
  return async () => {
    for (const line of (stamps && (await run(REPORT_FILES_SOURCE, stamps))) || []) {
      const suite = await parseReport(parseObject<{ text?: string }>(line)?.text ?? "")
      if (suite) addSuite(tally, suite)
      else tally.endedEarly()
    }
  }
}

async function parseReport(text: string): Promise<ReportedSuite | undefined> {
  const { XMLParser } = await import("fast-xml-parser")
  const parser = new XMLParser({
    ignoreAttributes: false,
    isArray: (tag) => tag === "testsuite" || tag === "testcase",
  })
  try {
    const root = parser.parse(text, true)
    return root.testsuite ? root : root.testsuites
  } catch {
    return undefined
  }
}

function addSuite(tally: TestTally, { testsuite = [], testcase = [] }: ReportedSuite): void {
  tally.count()
  tally.picksByPattern = true
  for (const suite of testsuite) addSuite(tally, suite)
  for (const test of testcase) {
    const failed = test.failure !== undefined || test.error !== undefined
    const status: TestResult["status"] = failed ? "failed" : test.skipped !== undefined ? "skipped" : "passed"
    // Without its package, so that the name survives a move.
    const owner = test["@_classname"]?.replace(/^([a-z_]\w*\.)+/, "")
    const title = test["@_name"]?.replace(/\(\)$/, "").replace(ADDRESS, "")
    tally.add({ name: [owner, title].filter(Boolean).join(" > "), status })
  }
}
