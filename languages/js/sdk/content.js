/** @file Turns what a tool returns into the parts of its result. */

/** @typedef {{ tag: "text" | "json", val: string } | { tag: "image", val: Image }} Content */

class Image {
  /**
   * @param {Uint8Array} data
   * @param {string} mimeType
   */
  constructor(data, mimeType) {
    this.data = data;
    this.mimeType = mimeType;
  }
}

/**
 * An encoded picture. Return it alone, or in an array with other parts, such as a caption.
 * @param {Uint8Array} data
 * @param {string} mimeType Such as `image/png`.
 */
export function image(data, mimeType) {
  if (!(data instanceof Uint8Array) || typeof mimeType !== "string") {
    throw new TypeError('an image takes a Uint8Array and a type such as "image/png"');
  }
  return new Image(data, mimeType);
}

/**
 * @param {unknown} returned
 * @returns {Content[]}
 */
export function toContent(returned) {
  if (typeof returned === "string") return [{ tag: "text", val: returned }];
  if (returned === undefined) return [];
  if (returned instanceof Image) return [{ tag: "image", val: returned }];
  if (Array.isArray(returned) && returned.some((part) => part instanceof Image)) {
    return returned.flatMap(toContent);
  }
  return [{ tag: "json", val: toJson(returned) }];
}

/** @param {unknown} value */
export function toJson(value) {
  const json = JSON.stringify(value);
  if (json !== undefined) return json;
  throw new TypeError(`a value of the type ${typeof value} has no JSON form; use plain data`);
}
