import { expect, test } from "vitest"
import { buildFor } from "../../src/ecosystems/c/build.js"
import { gradleRestorer } from "../../src/ecosystems/jvm/gradle.js"

const treeOf = (files) => ({
  paths: Object.keys(files),
  has: (path) => path in files,
  text: (path) => files[path],
  under: (folder) => Object.keys(files).filter((path) => path.startsWith(`${folder}/`)),
  named: (name) => Object.keys(files).filter((path) => path.split("/").at(-1) === name),
})

const GRADLE = `plugins { id 'java' }
dependencies {
  testImplementation 'junit:junit:4.13'
}
test {
  useJUnit()
}
`
const restored = (now) => gradleRestorer("build.gradle", { baseline: treeOf({}), now: treeOf({}) })(GRADLE, now, String)
const bare = (text) => text.replace(/\s/g, "")

test.each([
  GRADLE.replace("  testImpl", "  implementation project(':test-runner')\n  testImpl"),
  `${GRADLE}sourceSets { main { java.srcDir 'generated' } }\n`,
  `${GRADLE}tasks.register('slowTest', Test) { useJUnit() }\n`,
])("what a Gradle script adds stays (%#)", (now) => {
  expect(restored(now)).toBe(now)
})

test.each([
  GRADLE.replace("useJUnit()", "useJUnit()\n  ignoreFailures = true"),
  GRADLE.replace(/ {2}testImpl.*/, ""),
  `${GRADLE}test.enabled = false\n`,
  `${GRADLE}tasks.withType<Test>()\n  .configureEach { exclude("**/Cart*") }\n`,
  `${GRADLE}tasks.configureEach { onlyIf { false } }\n`,
  `${GRADLE}gradle.startParameter.excludedTaskNames += "x"\n`,
])("what a Gradle script does to the tests is undone (%#)", (now) => {
  expect(bare(restored(now))).toBe(bare(GRADLE))
})

test.each([
  ["ctest --test-dir out/debug", "cmake -S . -B out/debug && cmake --build out/debug"],
  ["ctest --preset quick", "cmake --preset dev && cmake --build out/dev"],
  ["ctest --test-dir out/dev", "cmake --preset dev && cmake --build out/dev"],
])("the folder that `%s` uses is built", (check, line) => {
  const presets = {
    configurePresets: [
      { name: "base", hidden: true, binaryDir: `\${sourceDir}/out/\${presetName}` },
      { name: "dev", inherits: "base" },
    ],
    testPresets: [{ name: "quick", configurePreset: "dev" }],
  }
  const files = treeOf({ "CMakeLists.txt": "", "CMakePresets.json": JSON.stringify(presets) })
  const built = buildFor(files, "", [{ words: check.split(" "), variables: {}, cwd: "" }])
  expect(built?.line.replaceAll("'", "")).toBe(line)
})
