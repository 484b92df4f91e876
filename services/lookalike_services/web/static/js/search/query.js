// The search that an address describes, and its results.

import { go, linkTo, linkWith, readAddress } from "../address.js";
import { Listing } from "../data/listing.js";
import { listImages, listMatches } from "../data/lists.js";
import { thumbnailBlob } from "../data/thumbnails.js";
import { conditionsOf } from "./conditions.js";
import { crop } from "./crop.js";
import { keepQueryFile, queryFile } from "./files.js";

export const NO_EXAMPLES = { like: null, unlike: null, file: null, box: null };

export function readQuery(address) {
  const box = address.get("box")?.split(",").map(Number);
  const query = {
    like: address.getAll("like"),
    unlike: address.getAll("unlike"),
    file: address.get("file"),
    text: address.get("text") ?? "",
    /** The part of the first picture to search by: left, top, width and height, from 0 to 1. */
    box: box?.length === 4 && box.every((part) => part >= 0 && part <= 1) ? box : null,
    by: Object.fromEntries(address.getAll("by").map((each) => each.split(":"))),
    concept: address.get("concept") ?? "",
  };
  query.hasPicture = Boolean(query.file || query.like.length);
  query.isSearch = query.hasPicture || query.text !== "";
  return query;
}

/** A link to a search by one picture, which keeps the weights and filters. */
export const linkToExample = (example) => linkWith({ ...NO_EXAMPLES, text: null, ...example });

export async function searchByFile(picked) {
  const example = { file: await keepQueryFile(picked) };
  go(readAddress().get("view") === "search" ? linkToExample(example) : linkTo("search", example));
}

/** The picture that a box is drawn on. The server keeps no originals, so it may be a thumbnail. */
export const firstPicture = (collection, { file, like }) =>
  file ? queryFile(file) : thumbnailBlob(collection, like[0]);

/** Resolves to a Listing whose first page has arrived. */
export async function results(collection, address) {
  const query = readQuery(address);
  const { text, by, concept } = query;
  const where = conditionsOf(address);
  if (!query.isSearch) {
    return concept
      ? listMatches({ collection, concept, where })
      : listImages({ collection, where });
  }
  const [like, unlike] = [query.like, query.unlike].map((ids) => ids.map((id) => ({ id })));
  let file;
  if (query.file || (query.box && query.hasPicture)) {
    file = await firstPicture(collection, query);
    if (query.box) file = await crop(file, query.box);
    like.splice(0, query.file ? 0 : 1, {});
  }
  const request = { collection, like, unlike, text, where, concept, ...(like.length && { by }) };
  const read = (reply) => ({ items: reply.hits });
  const listing = Listing.from("Search", request, read, { file, at: "like.0.data" });
  await listing.first(1);
  return listing;
}
