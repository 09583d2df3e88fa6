// Model services shrink an image by its longer side, so a whole-page screenshot is only readable in strips.
import { crc32, deflateSync, inflateSync } from "node:zlib"

/** The longest side that every service leaves as it is. */
const MAX_SIDE = 1568
const MAX_PIXEL_BYTES = 128 * 2 ** 20
const SIGNATURE_BYTES = 8
/** By colour type: grey, RGB, grey with alpha, RGBA. */
const CHANNELS: Record<number, number> = { 0: 1, 2: 3, 4: 2, 6: 4 }

/** A tall PNG as at most `most` strips, from the top. Only the 8-bit kind that browsers write is cut: others stay whole. */
export function pngStrips(png: Buffer, most: number): Buffer[] {
  const header = png.subarray(16, 29)
  const [width, height, channels] = [header.readUInt32BE(0), header.readUInt32BE(4), CHANNELS[header.readUInt8(9)]]
  const count = Math.min(most, Math.ceil(height / Math.max(width, MAX_SIDE)))
  if (count < 2 || !channels || header.readUInt8(8) !== 8 || header.readUInt8(12) !== 0) return [png]
  // Each row begins with the number of its filter.
  const stride = 1 + width * channels
  if (stride * height > MAX_PIXEL_BYTES) return [png]
  const rows = inflateSync(pixelData(png), { maxOutputLength: stride * height })
  if (rows.length < stride * height) throw new Error("it is cut short.")
  const plain = Buffer.from(rows)
  unfilter(plain, stride, channels)
  return Array.from({ length: count }, (_, index) => {
    const [top, bottom] = [Math.round((index * height) / count), Math.round(((index + 1) * height) / count)]
    const own = Buffer.from(header)
    own.writeUInt32BE(bottom - top, 4)
    // The other rows keep their filters, which pack far better.
    plain.copy(rows, top * stride, top * stride, (top + 1) * stride)
    const data = deflateSync(rows.subarray(top * stride, bottom * stride))
    return Buffer.concat([png.subarray(0, SIGNATURE_BYTES), chunk("IHDR", own), chunk("IDAT", data), chunk("IEND")])
  })
}

function pixelData(png: Buffer): Buffer {
  const parts: Buffer[] = []
  for (let at = SIGNATURE_BYTES; at + 12 <= png.length; at += 12 + png.readUInt32BE(at))
    if (png.toString("latin1", at + 4, at + 8) === "IDAT")
      parts.push(png.subarray(at + 8, at + 8 + png.readUInt32BE(at)))
  return Buffer.concat(parts)
}

/** In place. A filtered row is a difference from the one above, which the top of a strip no longer has. */
function unfilter(rows: Buffer, stride: number, channels: number): void {
  for (let start = 0; start < rows.length; start += stride) {
    const filter = rows[start]
    rows[start] = 0
    for (let at = start + 1; filter && at < start + stride; at++) {
      const hasLeft = at - start > channels
      const left = hasLeft ? (rows[at - channels] as number) : 0
      const up = start > 0 ? (rows[at - stride] as number) : 0
      const corner = hasLeft && start > 0 ? (rows[at - stride - channels] as number) : 0
      const guess = filter === 1 ? left : filter === 2 ? up : filter === 3 ? (left + up) >> 1 : paeth(left, up, corner)
      rows[at] = (rows[at] as number) + guess
    }
  }
}

function paeth(left: number, up: number, corner: number): number {
  const [toLeft, toUp, toCorner] = [Math.abs(up - corner), Math.abs(left - corner), Math.abs(left + up - 2 * corner)]
  return toLeft <= toUp && toLeft <= toCorner ? left : toUp <= toCorner ? up : corner
}

function chunk(type: string, data: Buffer = Buffer.alloc(0)): Buffer {
  const whole = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)])
  whole.writeUInt32BE(data.length)
  whole.writeUInt32BE(crc32(whole.subarray(4, -4)), whole.length - 4)
  return whole
}
