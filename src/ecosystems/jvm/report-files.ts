/**
 * A Node script that finds the JUnit XML reports under its folder. It is started as the check is, since under a mount
 * only such a process sees what the check wrote. With no input it prints a stamp for each report. Given those stamps,
 * it prints a JSON line for each report that has been written since, with no text if that cannot be read.
 *
 * Gradle does not run a test task whose inputs and outputs are as it left them, and would then write no report. So each
 * of its old reports gets one more line end first.
 */
export const REPORT_FILES_SOURCE = String.raw`
const fs = require("fs")
const REPORT = /\/((surefire|failsafe|test)-reports|test-results(\/[^/]+){1,3})\/[^/]*TEST-[^/]*\.xml$/
// Sources, and the copies of their resources, may hold reports as test data.
const ELSEWHERE = /\/(\.[^/]+|node_modules|src\/(main|test)|(test-)?classes|resources|target\/its?)$/
const attempt = (act) => { try { return act() } catch {} }
const stampOf = (path) => attempt(() => {
  const { size, mtimeNs } = fs.statSync(path, { bigint: true })
  return size + " " + mtimeNs
})

function* reportsIn(folder) {
  for (const entry of attempt(() => fs.readdirSync(folder, { withFileTypes: true })) || []) {
    const path = folder + "/" + entry.name
    if (entry.isDirectory() && !ELSEWHERE.test(path)) yield* reportsIn(path)
    else if (entry.isFile() && REPORT.test(path)) yield path
  }
}

const input = fs.readFileSync(0, "utf8")
const stamps = JSON.parse(input || "{}")
for (const path of reportsIn(".")) {
  if (!input) {
    if (path.includes("/build/test-results/")) attempt(() => fs.appendFileSync(path, "\n"))
    stamps[path] = stampOf(path)
  } else if (stampOf(path) !== stamps[path]) {
    // What the tests printed is most of a large report.
    const text = attempt(() => fs.readFileSync(path, "utf8").replace(/<!\[CDATA\[[^]*?(\]\]>|$)/g, ""))
    console.log(JSON.stringify({ text }))
  }
}
if (!input) console.log(JSON.stringify(stamps))
`
