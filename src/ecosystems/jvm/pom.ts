// pom.xml: reading it, and putting back the part that says which tests run and what counts as passing.
import type { XMLMetaData } from "fast-xml-parser"
import { parentOf } from "../../workspace/names.js"
import type { BarPartRestorer, Trees } from "../ecosystem.js"
import { xmlLibrary } from "../parsers.js"
import { pathFrom } from "../paths.js"
import { asItWas, edited, editsFor, flattened, type Piece } from "../pieces.js"

export interface Element extends Piece<Element> {
  name: string
  /** The text of an element that has no others in it. */
  value: string
  parent: Element | undefined
}

const CHECKING = "surefire|failsafe|jacoco|checkstyle|pmd|spotbugs|findbugs|enforcer|spotless|pitest|scalatest|invoker"
const CHECKING_PLUGIN = new RegExp(CHECKING)
/** Plugins read these with no mention of them in the file, as `skipTests` and `maven.test.failure.ignore` are read. */
const CHECKING_PROPERTY = new RegExp(
  `${CHECKING}|skip|^(maven\\.)?(it\\.)?test\\b|^test[A-Z]|argLine|groups$|enableAssertions|fail(On|If)|^jvm$|^junit\\.(jupiter|platform)\\.(?!version)`,
  "i",
)
const CHECKING_SETTING = /^(skip|test[A-Z]|fail(On|If)|defaultGoal$|activation$)/
const TEST_PHASE = /test|^process-classes$|^verify$/

const AS_WRITTEN = { preserveOrder: true, captureMetaData: true, parseTagValue: false, processEntities: false }

/** The `project` element; undefined if the text has none. */
export function readPom(text: string | undefined): Element | undefined {
  const xml = new (xmlLibrary().XMLParser)(AS_WRITTEN)
  try {
    return elementsOf(xml.parse(text ?? ""), text ?? "", undefined).find(({ name }) => name === "project")
  } catch {
    return undefined
  }
}

/** The elements at a path such as `build/resources/resource`. */
export function elementsAt(element: Element | undefined, path: string): Element[] {
  const step = (found: Element[], name: string): Element[] =>
    found.flatMap(({ inside }) => inside?.pieces.filter((child) => child.name === name) ?? [])
  return path.split("/").reduce(step, element ? [element] : [])
}

export function valueAt(element: Element | undefined, path: string): string | undefined {
  return elementsAt(element, path)[0]?.value
}

export function pomRestorer(path: string, trees: Trees): BarPartRestorer {
  return (originalText, nowText) => {
    const [original, now] = [readPom(originalText), readPom(nowText)]
    if (!now) return original ? originalText : nowText
    // A parent's settings may use a property that this file sets.
    const settings = trees.baseline
      .named("pom.xml")
      .flatMap((pom) => flattened(readPom(trees.baseline.text(pom))?.inside?.pieces).filter(isBarElement))
    const used = new Set(
      settings.flatMap(({ text }) => Array.from(text.matchAll(/[$@]\{([^}]+)\}/g), ([, name]) => name)),
    )
    const isBar = (element: Element): boolean =>
      isProperty(element)
        ? !/version$/i.test(element.name) && (CHECKING_PROPERTY.test(element.name) || used.has(element.name))
        : isBarElement(element)
    const isNeeded = (element: Element): boolean =>
      element.name === "module"
        ? trees.now.has(pathFrom(parentOf(path), `${element.value}/pom.xml`) ?? "")
        : element.name === "dependency"
          ? valueAt(element, "scope") === "test"
          : isBar(element)
    const gainsModules = elementsAt(now, "modules/module").length > elementsAt(original, "modules/module").length
    const edits = editsFor(original ? [original] : [], { pieces: [now], start: 0 }, (was, is) => {
      const element = (was ?? is) as Element
      // Without its activation, a new profile would not give the product what it adds.
      if (element.name === "activation" && !was && !isOldProfile(original, element)) return undefined
      if (isBar(element)) return asItWas(was, is)
      // A project that is packaged as a pom runs no tests.
      if (original && element.name === "packaging" && is?.value === "pom" && !gainsModules) return asItWas(was, is)
      if (element.name === "dependency" && was && isNeeded(was) && valueAt(is, "systemPath")) return asItWas(was, is)
      return was && !is && flattened([was]).some(isNeeded) ? was.text : undefined
    })
    return edited(nowText, edits)
  }
}

function isBarElement(element: Element): boolean {
  const { name, parent } = element
  if (isProperty(element)) return false
  if (name === "execution")
    return /test/i.test(valueAt(element, "id") ?? "") || TEST_PHASE.test(valueAt(element, "phase") ?? "")
  if (parent?.name === "plugin" && CHECKING_PLUGIN.test(valueAt(parent, "artifactId") ?? ""))
    return !/^(groupId|artifactId|version)$/.test(name)
  return CHECKING_SETTING.test(name) && !/^test(Source|Target|Release)$/.test(name)
}

function isProperty({ parent }: Element): boolean {
  return parent?.name === "properties" && /^(project|profile)$/.test(parent.parent?.name ?? "")
}

function isOldProfile(original: Element | undefined, { parent }: Element): boolean {
  return elementsAt(original, "profiles/profile").some(({ key }) => key === parent?.key)
}

type XmlNode = Record<string | symbol, unknown>

function elementsOf(nodes: XmlNode[], source: string, parent: Element | undefined): Element[] {
  return nodes.flatMap((node) => {
    const [name = ""] = Object.keys(node)
    const span = node[xmlLibrary().XMLParser.getMetaDataSymbol() as symbol] as XMLMetaData | undefined
    if (span?.startIndex === undefined || span.endIndex === undefined || /^[#?]/.test(name)) return []
    const [from, to, children] = [span.startIndex, span.endIndex, node[name] as XmlNode[]]
    const value = children.map((child) => child["#text"] ?? "").join("")
    const element: Element = { key: name, name, value, from, to, text: source.slice(from, to), parent }
    const isEmptyTag = !element.text.includes("</")
    // An empty tag has no place for a child, so it counts as another element than the one that had children.
    if (isEmptyTag) return [{ ...element, key: `${name}/` }]
    element.inside = { pieces: elementsOf(children, source, element), start: source.indexOf(">", from) + 1 }
    const identity =
      name === "module"
        ? value
        : /^(project|parent)$/.test(name)
          ? ""
          : (valueAt(element, "artifactId") ?? valueAt(element, "id") ?? "")
    element.key = `${name} ${identity}`
    return [element]
  })
}
